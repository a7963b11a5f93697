/* Proving that what a live scene shows as stuck was all true at one instant. */
#include "inspect/scene/gathering.h"

#include "base/duration.h"
#include "inspect/scene/graph.h"

/* A signal or a runtime's own timer may wake a deadlocked thread just as it is being checked. */
#define PROOF_ATTEMPTS 6
#define PROOF_PAUSE_NS (2 * NS_PER_MS) /* doubled each time */

/* How a task stood before the owners were read again. */
struct mark {
	struct thread_snapshot peek; /* of a thread */
	uint64_t progress;           /* of any other */
};

static void set_mark(const struct node *node, struct mark *mark)
{
	if (node->task->thread) {
		mark->peek.tid = node->task->thread->tid;
		thread_peek(node_target(node), &mark->peek);
	} else {
		mark->progress = node_progress(node);
	}
}

/* A thread that only wakes to try a lock again gets nowhere while the holder provably sleeps. */
static bool is_kept_out(const struct node *node)
{
	return node->task->wait.is_retried && node->next && node->next->task->thread &&
	       !node->next->task->wait.is_retried;
}

/* Unchanged counters are not enough: a woken thread that awaits a CPU has them too. */
static bool has_slept_since(const struct node *node, const struct mark *mark)
{
	struct target *t = node_target(node);
	const struct thread_snapshot *peek = &mark->peek;
	SCOPED(snapshot_release) struct thread_snapshot now = { .tid = peek->tid };

	if (!node->task->thread)
		return mark->progress && mark->progress == node_progress(node);
	thread_peek(t, &now);
	return same_sleep(t->info.arch, node->task->thread, peek) &&
	       same_sleep(t->info.arch, peek, &now) &&
	       (is_kept_out(node) || !target_has_run(t, peek));
}

void scene_see_afresh(const struct scene *scene)
{
	vector_each(process, &scene->processes)
		if ((*process)->look)
			runtimes_begin((*process)->inspector->runtimes);
}

/* One that began after the look could wake any of them. */
static bool has_unknown_thread(const struct scene *scene, const struct scene_process *process)
{
	SCOPED(vector_drop) struct tid_list tids = { 0 };

	error_free(target_list_threads(process->inspector->target, &tids));
	vector_each(tid, &tids)
		if (!scene_node(scene, thread_id(process->pid, *tid)))
			return true;
	return false;
}

/*
 * The tasks were captured one after another, so what they showed may never have held all at once.
 * It did if every owner is read again while all of them provably sleep. Adds those that didn't to
 * `doubted`.
 */
static void prove(struct gathering *gathering, struct node_list *stuck, struct node_list *doubted)
{
	SCOPED(map_free) struct map marks = { 0 };

	scene_see_afresh(gathering->scene);
	vector_each(node, stuck)
		set_mark(*node,
			 map_obtain_u64(&marks, (uintptr_t)*node, sizeof(struct mark), NULL));
	vector_each(process, &gathering->scene->processes)
		if ((*process)->look && !(*process)->unstuck)
			(*process)->has_unknown_thread =
				has_unknown_thread(gathering->scene, *process);
	gathering_link(gathering);
	graph_find_stuck(gathering->scene, stuck);
	scene_see_afresh(gathering->scene);
	vector_each(node, stuck) {
		const struct mark *mark = map_find_u64(&marks, (uintptr_t)*node);

		if (!mark || !has_slept_since(*node, mark))
			vector_push(doubted, *node);
	}
	map_each(struct mark, mark, &marks)
		snapshot_release(&mark->peek);
}

/* A look may itself wake a thread for a moment, so one that is still where it was is left alone. */
static void catch_up(const struct gathering *gathering, struct node *node)
{
	struct look_thread *thread = node_thread(node);
	SCOPED(snapshot_release) struct thread_snapshot now = { .tid = node->task->carrier };

	if (!thread)
		return;
	thread_peek(node_target(node), &now);
	if (same_sleep(node_target(node)->info.arch, &thread->snapshot, &now) ||
	    (now.state == THREAD_RUNNING && !now.gone))
		return;
	node->motion.steady.frame = NULL; /* it points into the old trace */
	threads_look_again(node->process->inspector, &gathering->options, &thread, 1);
}

void gathering_prove(struct gathering *gathering)
{
	SCOPED(vector_drop) struct node_list stuck = { 0 };
	SCOPED(vector_drop) struct node_list doubted = { 0 };

	graph_find_stuck(gathering->scene, &stuck);
	if (!stuck.count || !target_is_live(node_target(stuck.items[0])))
		return;
	for (int attempt = 1; stuck.count; attempt++) {
		doubted.count = 0;
		prove(gathering, &stuck, &doubted);
		if (!doubted.count || attempt == PROOF_ATTEMPTS || gathering_is_late(gathering))
			break;
		clock_sleep_until(clock_now() + (PROOF_PAUSE_NS << attempt));
		vector_each(node, &doubted)
			catch_up(gathering, *node);
	}
	vector_each(node, &doubted)
		(*node)->is_unproved = (*node)->motion.has_moved = true;
	graph_find_stuck(gathering->scene, &stuck);
}
