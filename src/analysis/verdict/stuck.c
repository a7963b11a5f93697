/* Proving which threads of a wait-for graph can never go on. */
#include "analysis/verdict/stuck.h"

#include "base/duration.h"

/* A signal or a runtime's own timer may wake a deadlocked thread just as it is being checked. */
#define PROOF_ATTEMPTS 6
#define PROOF_PAUSE_NS (2 * NS_PER_MS) /* doubled each time */

/*
 * Anyone may yet open a named pipe, a signal handler may write to a process's pipe to itself, and
 * a socket may have a timeout that only its owner can see.
 */
static bool only_peers_can_end(const struct node *node)
{
	const struct wait *wait = node->wait;

	if (wait->kind == WAIT_PIPE)
		return wait->object && wait->object[0] != '/' &&
		       !(node->peers->count == 1 && node->peers->items[0] == node->process->pid);
	return wait->kind != WAIT_SOCKET;
}

static bool depends_only_on_stuck(const struct wait_graph *graph, const struct node *node)
{
	if (!node->peers)
		return node->wait->owner_fate != OWNER_PRESENT ||
		       (node->next && node->next->is_stuck);
	for (size_t i = 0; i < node->peers->count; i++) {
		const struct graph_process *peer = wait_graph_process(graph, node->peers->items[i]);

		if (!peer || !peer->node_count || peer->unstuck)
			return false;
	}
	return node->peers->count && only_peers_can_end(node);
}

/* Starts from all that wait without a timeout, and strikes out those that may be woken. */
static void find_stuck(struct wait_graph *graph, struct node_list *stuck)
{
	size_t before;

	stuck->count = 0;
	vector_each(process, &graph->processes) {
		(*process)->unstuck = 0;
		for (size_t i = 0; i < (*process)->node_count; i++) {
			struct node *node = &(*process)->nodes[i];

			node->is_stuck = node->is_linked && node_waits_for_ever(node);
			(*process)->unstuck += !node->is_stuck && !node_has_ended(node);
			if (node->is_stuck)
				vector_push(stuck, node);
		}
	}
	do {
		before = stuck->count;
		for (size_t i = stuck->count; i-- > 0;) {
			struct node *node = stuck->items[i];

			if (depends_only_on_stuck(graph, node))
				continue;
			node->is_stuck = false;
			node->process->unstuck++;
			stuck->items[i] = stuck->items[--stuck->count];
		}
	} while (stuck->count < before);
}

/* A runtime's walker reads a monitor's owner, so to read that again takes another walk. */
static void read_monitor_again(const struct wait_graph *graph, struct node *node)
{
	struct look_thread again = { .snapshot.tid = node_tid(node) }, *threads[] = { &again };
	struct look_options options = graph->options;

	options.stop = STOP_NEVER;
	inspector_look_again(node->process->inspector, &options, threads, 1);
	node->thread->trace.wait = again.trace.wait;
	look_thread_release(&again);
}

/* Still counters are not enough: they also stand still for a woken thread that awaits a CPU. */
static bool has_slept_since(const struct node *node, const struct thread_snapshot *peek)
{
	struct target *t = node_target(node);
	SCOPED(snapshot_release) struct thread_snapshot now = { .tid = peek->tid };

	thread_peek(t, &now);
	return same_sleep(t->info.arch, &node->thread->snapshot, peek) &&
	       same_sleep(t->info.arch, peek, &now) && !target_has_run(t, peek);
}

/*
 * The threads were captured one after another, so what they showed may never have held all at once.
 * It did if every owner is read again while all of them provably sleep. Adds those that didn't to
 * `doubted`.
 */
static void prove(struct wait_graph *graph, struct node_list *stuck, struct node_list *doubted)
{
	SCOPED(map_free) struct map peeks = { 0 };

	vector_each(node, stuck) {
		struct thread_snapshot *peek =
			map_obtain_u64(&peeks, (uintptr_t)*node, sizeof(*peek), NULL);

		peek->tid = node_tid(*node);
		thread_peek(node_target(*node), peek);
	}
	vector_each(node, stuck)
		if ((*node)->thread->trace.wait.kind != RUNTIME_WAIT_NONE)
			read_monitor_again(graph, *node);
	wait_graph_relink(graph);
	find_stuck(graph, stuck);
	vector_each(node, stuck) {
		const struct thread_snapshot *peek = map_find_u64(&peeks, (uintptr_t)*node);

		if (!peek || !has_slept_since(*node, peek))
			vector_push(doubted, *node);
	}
	map_each(struct thread_snapshot, peek, &peeks)
		snapshot_release(peek);
}

/* A look may itself wake a thread for a moment, so one that is still where it was is left alone. */
static void catch_up(const struct wait_graph *graph, struct node *node)
{
	SCOPED(snapshot_release) struct thread_snapshot now = { .tid = node_tid(node) };

	thread_peek(node_target(node), &now);
	if (same_sleep(node_target(node)->info.arch, &node->thread->snapshot, &now) ||
	    (now.state == THREAD_RUNNING && !now.gone))
		return;
	node->activity.steady.frame = NULL; /* it points into the old trace */
	threads_look_again(node->process->inspector, &graph->options, &node->thread, 1);
}

static void prove_or_give_up(struct wait_graph *graph, struct node_list *stuck)
{
	SCOPED(vector_drop) struct node_list doubted = { 0 };

	for (int attempt = 1; stuck->count; attempt++) {
		doubted.count = 0;
		prove(graph, stuck, &doubted);
		if (!doubted.count || attempt == PROOF_ATTEMPTS ||
		    deadline_passed(graph->options.deadline))
			break;
		clock_sleep_until(clock_now() + (PROOF_PAUSE_NS << attempt));
		vector_each(node, &doubted)
			catch_up(graph, *node);
	}
	vector_each(node, &doubted)
		(*node)->is_unproved = (*node)->activity.has_moved = true;
	find_stuck(graph, stuck);
}

void stuck_threads_mark(struct wait_graph *graph)
{
	SCOPED(vector_drop) struct node_list stuck = { 0 };

	find_stuck(graph, &stuck);
	if (target_is_live(graph->processes.items[0]->inspector->target))
		prove_or_give_up(graph, &stuck);
}
