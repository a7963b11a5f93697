/* Choosing the stacks that go with a verdict. */
#include "output/verdict/citations.h"

void list_children(const struct verdict *verdict, const struct finding *finding,
		   struct node_list *nodes)
{
	const struct node *parent = finding->end_is_owner ? NULL : finding->end;
	size_t count = parent ? node_count_children(parent) : 0;

	for (size_t i = 0; count > 1 && i < count; i++) {
		struct scene_process *child =
			scene_process(verdict->scene, (pid_t)parent->task->wait.wakers->ids[i].pid);

		if (child && child->nodes.count)
			vector_push(nodes, child->nodes.items);
	}
}

static void cite_process(struct citations *cited, const struct scene_process *process)
{
	*(const struct scene_process **)map_obtain_u64(&cited->processes, (uintptr_t)process,
						       sizeof(process), NULL) = process;
}

static void cite(struct citations *cited, const struct node *node)
{
	map_obtain_u64(&cited->nodes, (uintptr_t)node, 1, NULL);
	cite_process(cited, node->process);
}

static void cite_finding(struct citations *cited, const struct verdict *verdict,
			 const struct finding *finding)
{
	const struct scene_process *owner = scene_process(verdict->scene, finding->owner_pid);

	for (size_t i = 0; i < finding->cycle.count; i++)
		cite(cited, finding->cycle.items[i]);
	for (size_t i = 0; i < finding->tasks.count; i++)
		cite(cited, finding->tasks.items[i]);
	SCOPED(vector_drop) struct node_list children = { 0 };

	list_children(verdict, finding, &children);
	vector_each(node, &children)
		cite(cited, *node);
	vector_each(node, &finding->unwaked)
		cite(cited, *node);
	if (finding->end_is_owner)
		cite(cited, finding->end);
	/* Any thread of a process that holds a file lock or a pipe may be the one to act. */
	for (size_t i = 0;
	     owner && !finding->owner_tid && !finding->end_is_owner && i < owner->nodes.count; i++)
		cite(cited, &owner->nodes.items[i]);
}

struct citations gather_citations(const struct verdict *verdict, size_t findings)
{
	struct citations cited = { 0 };

	cite_process(&cited, verdict->subject);
	if (verdict->kind == VERDICT_CRASH)
		cite(&cited, scene_node(verdict->scene, verdict->crash->task->id));
	for (size_t i = 0; i < MIN(findings, verdict->findings.count); i++)
		cite_finding(&cited, verdict, &verdict->findings.items[i]);
	return cited;
}

void release_citations(struct citations *cited)
{
	map_free(&cited->nodes);
	map_free(&cited->processes);
}
