/* Merging the findings of many verdicts into causes, and putting those in order. */
#include "analysis/verdict/ranking.h"

#include "runtimes/titles.h"

struct merger {
	struct ranking *ranking;
	struct map cause_of;   /* an index, by node, in the order that the nodes were met */
	struct map likenesses; /* an index, by struct likeness */
};

/* What the causes have in common that are told as one, such as a pool's workers on one database. */
struct likeness {
	uint64_t parts[7];
};

/* All that a finding names. The caller frees the list. */
static struct node_list nodes_of(const struct finding *finding)
{
	struct node_list nodes = { 0 };

	vector_each(node, &finding->cycle)
		vector_push(&nodes, *node);
	vector_each(node, &finding->unwaked)
		vector_push(&nodes, *node);
	if (finding->end)
		vector_push(&nodes, finding->end);
	vector_each(node, &finding->tasks)
		vector_push(&nodes, *node);
	return nodes;
}

static bool is_mild(const struct finding *finding, const struct node_list *nodes)
{
	vector_each(node, nodes)
		if (node_is_held_up(*node) && ((*node)->task->state == TASK_STOPPED ||
					       !wait_is_supervising(&(*node)->task->wait)))
			return false;
	return finding->kind == FINDING_BLOCKED && finding->end;
}

/* False if the finding is to stand alone. */
static bool find_likeness(const struct finding *finding, bool mild, struct likeness *out)
{
	const struct node *end = finding->end;

	if (finding->kind != FINDING_BLOCKED || !end || (!mild && !node_is_held_up(end)))
		return false;

	const struct wait *wait = &end->task->wait;
	const struct module *program = end->process->look->main_module;
	struct own_frame place = own_code_top(program, end->task->trace);

	if (end->motion.is_busy)
		*out = (struct likeness){ { finding->kind, (uintptr_t)program } };
	else
		*out = (struct likeness){ { finding->kind, (uintptr_t)program, 1 + wait->kind,
					    place.frame ? place.frame->offset : 0,
					    (uintptr_t)(wait->purpose ?: wait->object),
					    (uint64_t)wait->owner_pid, end->task->state } };
	return true;
}

/* The index of the cause that is like that, or of a new one if there is none or like is NULL. */
static size_t obtain_cause(struct merger *merger, const struct likeness *like,
			   const struct finding *finding, bool mild)
{
	size_t next = merger->ranking->causes.count, *index = &next;
	bool added = true;

	if (like)
		index = map_obtain(&merger->likenesses, like, sizeof(*like), sizeof(*index),
				   &added);
	if (added) {
		struct cause cause = { .finding = *finding, .is_mild = mild };

		cause.finding.tasks = (struct node_list){ 0 };
		vector_push(&merger->ranking->causes, cause);
		*index = next;
	}
	return *index;
}

static void place(struct merger *merger, const struct node *node, size_t cause)
{
	bool added;
	size_t *index = map_obtain_u64(&merger->cause_of, (uintptr_t)node, sizeof(*index), &added);

	if (added)
		*index = cause;
}

/* A task's chain has one end, so two findings that share a task have the same cause. */
static void merge_finding(struct merger *merger, const struct finding *finding)
{
	SCOPED(vector_drop) struct node_list nodes = nodes_of(finding);
	bool mild = is_mild(finding, &nodes);
	const size_t *known = NULL;
	struct likeness like;

	vector_each(node, &nodes)
		known = known ?: map_find_u64(&merger->cause_of, (uintptr_t)*node);

	size_t index =
		known ? *known
		      : obtain_cause(merger, find_likeness(finding, mild, &like) ? &like : NULL,
				     finding, mild);
	struct cause *cause = &merger->ranking->causes.items[index];
	uint64_t age = MAX(cause->finding.age_ns, finding->age_ns);

	/* An end that is held up is best told by its own wait, and not by its parent's. */
	if (finding->kind < cause->finding.kind ||
	    (finding->end && !finding->end_is_owner && cause->finding.end_is_owner)) {
		cause->finding = *finding;
		cause->finding.tasks = (struct node_list){ 0 };
	}
	cause->finding.age_ns = age;
	cause->is_mild &= mild;
	vector_each(node, &nodes)
		place(merger, *node, index);
}

/* A server's processes share a socket, so its backlog is told once, and only if nothing explains
 * it. */
static void merge_backlogs(struct merger *merger, const struct verdict_list *verdicts)
{
	SCOPED(map_free) struct map told = { 0 };

	map_each(size_t, index, &merger->cause_of) {
		const struct node *node = *(struct node *const *)map_key(index, NULL);
		const struct listeners *listeners = &node->process->listeners;

		for (size_t i = 0; i < listeners->count; i++)
			if (!merger->ranking->causes.items[*index].is_mild)
				map_obtain_u64(&told, listeners->items[i].inode, 0, NULL);
	}
	vector_each(verdict, verdicts)
		vector_each(finding, &(*verdict)->findings) {
			bool is_new = false;

			if (finding->listener)
				map_obtain_u64(&told, finding->listener->inode, 0, &is_new);
			if (is_new)
				merge_finding(merger, finding);
		}
}

/* Those that no chain leads to: one cause for each program. */
static void merge_workers(struct merger *merger, const struct finding *finding)
{
	vector_each(node, &finding->tasks) {
		struct likeness like = { { finding->kind,
					   (uintptr_t)(*node)->process->look->main_module } };

		if (!map_find_u64(&merger->cause_of, (uintptr_t)*node))
			place(merger, *node, obtain_cause(merger, &like, finding, false));
	}
}

/* Fills each cause's lists. */
static void deal_out(struct merger *merger)
{
	SCOPED(map_free) struct map in_own_list = { 0 };

	vector_each(cause, &merger->ranking->causes) {
		vector_each(node, &cause->finding.cycle) {
			vector_push(&cause->roots, *node);
			map_obtain_u64(&in_own_list, (uintptr_t)*node, 0, NULL);
		}
		vector_each(node, &cause->finding.unwaked) {
			vector_push(&cause->roots, *node);
			map_obtain_u64(&in_own_list, (uintptr_t)*node, 0, NULL);
		}
	}
	map_each(size_t, index, &merger->cause_of) {
		struct cause *cause = &merger->ranking->causes.items[*index];
		struct node *node = *(struct node *const *)map_key(index, NULL);
		const size_t *ahead = map_find_u64(&merger->cause_of, (uintptr_t)node->next);
		bool is_root = !ahead || *ahead != *index;

		if (map_find_u64(&in_own_list, (uintptr_t)node))
			continue;
		vector_push(is_root ? &cause->roots : &cause->waiters, node);
		if (!is_root || !cause->finding.end_is_owner)
			vector_push(&cause->finding.tasks, node);
	}
}

static void find_suspects(const struct scene *scene, struct cause *cause)
{
	const struct node *end = cause->finding.end;

	if (!end || !titles_tell_of(&end->task->wait))
		return;
	vector_each(process, &scene->processes) {
		const struct look *look = (*process)->look;

		if (look && *process != end->process &&
		    look->main_module == end->process->look->main_module &&
		    title_suggests_holder(&end->task->wait, look->info.command))
			vector_push(&cause->suspects, (*process)->nodes.items);
	}
}

/* A parent ranks as busy if its child is busy, and last if its child is idle.
 */
static unsigned gravity(const struct cause *cause)
{
	if (!cause->is_mild)
		return cause->finding.kind;
	return cause->finding.end->motion.is_busy ? FINDING_BUSY : FINDING_BUSY + 1;
}

static int compare_causes(const void *left, const void *right)
{
	const struct cause *a = left, *b = right;

	return COMPARE(gravity(a), gravity(b))
		       ?: COMPARE(a->finding.is_moving, b->finding.is_moving)
		       ?: COMPARE(b->finding.age_ns, a->finding.age_ns)
		       ?: COMPARE(b->finding.tasks.count, a->finding.tasks.count);
}

static void add_processes(struct map *processes, const struct node_list *nodes)
{
	vector_each(node, nodes)
		map_obtain_u64(processes, (uintptr_t)(*node)->process, 0, NULL);
}

static void list_the_rest(struct ranking *ranking, const struct verdict_list *verdicts)
{
	SCOPED(map_free) struct map involved = { 0 };

	vector_each(cause, &ranking->causes) {
		add_processes(&involved, &cause->roots);
		add_processes(&involved, &cause->waiters);
		add_processes(&involved, &cause->suspects);
	}
	vector_each(verdict, verdicts) {
		if ((*verdict)->kind == VERDICT_CRASH)
			vector_push(&ranking->crashed, *verdict);
		else if (!map_find_u64(&involved, (uintptr_t)(*verdict)->subject))
			vector_push((*verdict)->kind == VERDICT_UNKNOWN ? &ranking->unknown
									: &ranking->healthy,
				    *verdict);
	}
}

struct ranking ranking_make(const struct scene *scene, const struct verdict_list *verdicts)
{
	struct ranking ranking = { .scene = scene };
	struct merger merger = { .ranking = &ranking };

	vector_each(verdict, verdicts)
		vector_each(finding, &(*verdict)->findings)
			if (!finding_is_at_work(finding) && !finding->listener)
				merge_finding(&merger, finding);
	merge_backlogs(&merger, verdicts);
	vector_each(verdict, verdicts)
		vector_each(finding, &(*verdict)->findings)
			if (finding_is_at_work(finding))
				merge_workers(&merger, finding);
	deal_out(&merger);
	vector_each(cause, &ranking.causes)
		find_suspects(scene, cause);
	vector_sort(&ranking.causes, compare_causes);
	list_the_rest(&ranking, verdicts);
	map_free(&merger.cause_of);
	map_free(&merger.likenesses);
	return ranking;
}

void ranking_release(struct ranking *ranking)
{
	vector_each(cause, &ranking->causes) {
		vector_free(&cause->finding.tasks);
		vector_free(&cause->roots);
		vector_free(&cause->waiters);
		vector_free(&cause->suspects);
	}
	vector_free(&ranking->causes);
	vector_free(&ranking->crashed);
	vector_free(&ranking->unknown);
	vector_free(&ranking->healthy);
}

void verdict_list_release(struct verdict_list *verdicts)
{
	vector_each(verdict, verdicts)
		verdict_free(*verdict);
	vector_free(verdicts);
}
