/* Building the wait-for graph. */
#include "analysis/verdict/graph.h"

#include "analysis/verdict/stuck.h"
#include "base/duration.h"
#include "targets/live/family.h"

#include <unistd.h>

#define PROCESSES_MAX 64

bool node_is_held_up(const struct node *node)
{
	if (node_has_ended(node) || (node->activity.is_busy && !node->is_stuck))
		return false;
	return node->thread->snapshot.state == THREAD_STOPPED ||
	       (node->wait->kind != WAIT_NONE && !node->wait->idle);
}

struct graph_process *wait_graph_process(const struct wait_graph *graph, pid_t pid)
{
	for (size_t i = 0; i < graph->processes.count; i++)
		if (graph->processes.items[i]->pid == pid)
			return graph->processes.items[i];
	return NULL;
}

static void decode_waits(struct graph_process *process)
{
	if (!process->look)
		return;
	SCOPED(wait_decoder_drop)
	struct wait_decoder *decoder =
		wait_decoder_new(process->inspector->target, process->look->symbols);

	for (struct node *node = process->nodes; node < process->nodes + process->node_count;
	     node++) {
		*node->wait = wait_decode(decoder, node->thread);
		node->next = NULL;
		node->peers = NULL;
		node->is_linked = node->is_stuck = false;
	}
}

static void fetch_missing_registers(const struct wait_graph *graph, struct graph_process *process)
{
	SCOPED(vector_drop) VECTOR(struct look_thread *) threads = { 0 };
	struct look_options options = graph->options;

	for (size_t i = 0; i < process->node_count; i++)
		if (process->waits[i].needs_registers)
			vector_push(&threads, process->nodes[i].thread);
	if (!threads.count)
		return;
	options.want_all_registers = true;
	threads_look_again(process->inspector, &options, threads.items, threads.count);
	decode_waits(process);
}

static void add_nodes(struct wait_graph *graph, struct graph_process *process)
{
	size_t count = process->node_count = process->look->threads.count;

	process->waits = xcalloc(count, sizeof(*process->waits));
	process->nodes = xcalloc(count, sizeof(*process->nodes));
	for (size_t i = 0; i < count; i++) {
		struct node *node = &process->nodes[i];

		*node = (struct node){ .process = process,
				       .thread = &process->look->threads.items[i],
				       .wait = &process->waits[i] };
		*(struct node **)map_obtain_u64(&graph->nodes, (uint64_t)node_tid(node),
						sizeof(node), NULL) = node;
	}
	decode_waits(process);
	fetch_missing_registers(graph, process);
}

static struct error *look_at(struct wait_graph *graph, struct graph_process *process)
{
	struct target *t;
	struct error *err;

	if (process->pid == getpid())
		return error_new(ERROR_UNSUPPORTED, "it is sonde itself");
	if ((err = process_open(process->pid, &graph->context, &t)))
		return err;
	process->inspector = inspector_new(t);
	return inspector_look(process->inspector, &graph->options, &process->look);
}

/* NULL past the limits. */
static struct graph_process *follow(struct wait_graph *graph, pid_t pid)
{
	struct graph_process *process = wait_graph_process(graph, pid);
	struct kinship kin;

	if (process || !target_is_live(graph->processes.items[0]->inspector->target) ||
	    graph->processes.count == PROCESSES_MAX || deadline_passed(graph->options.deadline))
		return process;
	process = xcalloc(1, sizeof(*process));
	process->pid = pid;
	if (family_read(pid, &kin))
		memcpy(process->name, kin.name, sizeof(process->name));
	vector_push(&graph->processes, process);
	SCOPED(error_drop) struct error *err = look_at(graph, process);

	if (err)
		process->refusal = TAKE(err->message);
	else
		add_nodes(graph, process);
	return process;
}

static void enqueue(struct node_list *queue, struct node *node)
{
	if (!node->is_linked)
		vector_push(queue, node);
	node->is_linked = true;
}

bool node_waits_for_ever(const struct node *node)
{
	return node->wait->kind != WAIT_NONE && !node->wait->idle && !node->wait->timed &&
	       !node->is_unproved && !node_has_ended(node);
}

static bool all_wait_for_ever(const struct graph_process *process)
{
	for (size_t i = 0; process && i < process->node_count; i++)
		if (!node_waits_for_ever(&process->nodes[i]) && !node_has_ended(&process->nodes[i]))
			return false;
	return process && process->node_count;
}

/* Processes are followed only while all of them could be stuck: one free thread settles it. */
static void follow_peers(struct wait_graph *graph, const struct tid_list *peers,
			 struct node_list *queue)
{
	for (size_t i = 0; i < peers->count; i++) {
		const struct graph_process *known = wait_graph_process(graph, peers->items[i]);

		if (known && !all_wait_for_ever(known))
			return;
	}
	for (size_t i = 0; i < peers->count; i++) {
		struct graph_process *process = follow(graph, peers->items[i]);

		if (!all_wait_for_ever(process))
			return;
		for (size_t j = 0; j < process->node_count; j++)
			enqueue(queue, &process->nodes[j]);
	}
}

static void link_nodes(struct wait_graph *graph)
{
	struct graph_process *first = graph->processes.items[0];
	SCOPED(vector_drop) struct node_list queue = { 0 };
	SCOPED(map_free) struct map followed = { 0 };

	for (size_t i = 0; i < first->node_count; i++)
		enqueue(&queue, &first->nodes[i]);
	for (size_t i = 0; i < queue.count; i++) {
		struct node *node = queue.items[i];
		struct wait *wait = node->wait;
		bool added = false;

		node->peers = wait_find_peers(&graph->finder, node->process->inspector->target,
					      &node->thread->snapshot, wait);
		if (node->peers)
			map_obtain_u64(&followed, (uintptr_t)node->peers, 1, &added);
		if (added)
			follow_peers(graph, node->peers, &queue);
		if (!wait->owner_pid || wait->owner_fate != OWNER_PRESENT || node->is_unproved ||
		    !follow(graph, wait->owner_pid))
			continue;
		struct node **owner = map_find_u64(&graph->nodes, (uint64_t)wait->owner_tid);

		if (owner)
			enqueue(&queue, node->next = *owner);
	}
}

void wait_graph_relink(struct wait_graph *graph)
{
	peer_finder_release(&graph->finder);
	vector_each(process, &graph->processes)
		decode_waits(*process);
	link_nodes(graph);
}

/* Among stuck peers any thread would do; one that waits on another process tells the story best. */
static struct node *pick_peer_thread(const struct wait_graph *graph, const struct node *waiter)
{
	struct node *best = NULL;
	int best_score = -1;

	for (size_t i = 0; i < waiter->peers->count; i++) {
		struct graph_process *peer = wait_graph_process(graph, waiter->peers->items[i]);

		for (struct node *node = peer->nodes; node < peer->nodes + peer->node_count;
		     node++) {
			int score = 4 * (peer != waiter->process) + 2 * (node->peers != NULL) +
				    (node != waiter);

			if (node->is_stuck && score > best_score) {
				best = node;
				best_score = score;
			}
		}
	}
	return best;
}

/* Leaves only the edges that a chain should follow. */
static void settle_edges(const struct wait_graph *graph, struct graph_process *process)
{
	for (struct node *node = process->nodes; node < process->nodes + process->node_count;
	     node++) {
		if (node->is_stuck && node->peers)
			node->next = pick_peer_thread(graph, node);
		if (!node_is_held_up(node) || node->is_unproved ||
		    (node->next && node_has_ended(node->next)))
			node->next = NULL;
		/* An owner that was read while its waiter moved may have exited in good order. */
		if (node->is_unproved && node->wait->owner_fate != OWNER_PRESENT) {
			node->wait->owner_fate = OWNER_PRESENT;
			node->wait->owner_pid = node->wait->owner_tid = 0;
		}
	}
}

/* There is no second look at a core. A dump knows which threads moved while it was being taken. */
static void judge_saved_thread(struct node *node)
{
	const struct thread_snapshot *thread = &node->thread->snapshot;

	node->activity.is_busy = node->wait->kind == WAIT_NONE && !node_has_ended(node) &&
				 thread->state != THREAD_STOPPED;
	node->is_unproved = node->activity.has_moved = target_has_run(node_target(node), thread);
}

void wait_graph_build(struct wait_graph *graph, struct inspector *inspector, struct look *look,
		      const struct look_options *options, const struct target_context *context)
{
	SCOPED(memory_drop)
	struct activity *activities = activities_watch(inspector, options, look);
	struct graph_process *first = xcalloc(1, sizeof(*first));

	*graph = (struct wait_graph){ .finder.holders.everywhere = true,
				      .options = *options,
				      .context = *context };
	*first = (struct graph_process){ .pid = look->info.pid,
					 .inspector = inspector,
					 .look = look };
	memcpy(first->name, look->info.name, sizeof(first->name));
	vector_push(&graph->processes, first);
	add_nodes(graph, first);
	for (size_t i = 0; i < first->node_count; i++) {
		struct node *node = &first->nodes[i];

		node->activity = activities[i];
		if (!target_is_live(inspector->target))
			judge_saved_thread(node);
	}
	link_nodes(graph);
	stuck_threads_mark(graph);
	vector_each(process, &graph->processes)
		settle_edges(graph, *process);
}

void wait_graph_release(struct wait_graph *graph)
{
	for (size_t i = 0; i < graph->processes.count; i++) {
		struct graph_process *process = graph->processes.items[i];

		if (i && process->inspector) {
			struct target *t = process->inspector->target;

			look_free(process->look);
			inspector_free(process->inspector);
			target_close(t);
		}
		free(process->refusal);
		free(process->waits);
		free(process->nodes);
		free(process);
	}
	vector_free(&graph->processes);
	map_free(&graph->nodes);
	peer_finder_release(&graph->finder);
}
