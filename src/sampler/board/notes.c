/* Which of the board's processes are due for a verdict, and what is kept of one. */
#include "sampler/board/board.h"

#include "analysis/groups.h"

/* A process that keeps changing is judged less and less often, unless something in it sticks. */
#define PAUSE_MIN_NS (500 * NS_PER_MS)
#define PAUSE_MAX_NS (16 * NS_PER_S)
#define TASK_PAUSE_MAX_NS (2 * NS_PER_S)
#define TASK_GROUPS_MAX 100

static bool is_newly_held_up(const struct board *board, const struct board_thread *thread)
{
	if (thread->sleep.activity != ACTIVITY_BLOCKED || board_note(board, thread))
		return false;
	/* It wakes too often for any one sleep to last. */
	if (board_wait(board, thread->sleep.wait).is_retried &&
	    thread->noted_wait != thread->sleep.wait && thread->state.wait == thread->sleep.wait)
		return true;
	return state_is_asleep(thread->state) && thread->since > thread->noted_at &&
	       thread->since + LASTING_NS <= board->now;
}

/* When one member of a deadlock moves, the others need a new verdict. */
static void notice_broken_deadlocks(struct board *board)
{
	map_each(struct board_process, process, &board->processes)
		map_each(struct board_thread, thread, &process->threads)
			if (thread->note.is_deadlocked && !board_note(board, thread)) {
				board->has_deadlock_moved = true;
				thread->note.is_deadlocked = false;
			}
	if (!board->has_deadlock_moved)
		return;
	board->has_deadlock_moved = false;
	map_each(struct board_process, process, &board->processes)
		map_each(struct board_thread, thread, &process->threads)
			process->is_urgent |= thread->note.is_deadlocked;
}

void board_list_due(struct board *board, bool only_urgent, struct tid_list *pids)
{
	notice_broken_deadlocks(board);
	map_each(struct board_process, process, &board->processes) {
		bool is_held_up = false, is_still = true;

		map_each(struct board_thread, thread, &process->threads) {
			process->is_urgent |= is_newly_held_up(board, thread);
			is_held_up |= board_activity(board, thread) == ACTIVITY_BLOCKED;
			is_still &= state_is_asleep(thread->state) &&
				    thread->since + LASTING_NS <= board->now;
		}

		/* Threads that have all come to rest may have nobody left to wake them. */
		uint64_t pause =
			process->tasks.count || (is_still && process->has_run_since_verdict)
				? MIN(process->verdict_pause, TASK_PAUSE_MAX_NS)
				: process->verdict_pause;
		/* The holder may have changed, or come to wait itself, while its waiter slept on.
		 */
		bool is_due = (process->has_run_since_verdict || is_held_up) &&
			      process->verdict_at + pause <= board->now;

		if (process->is_urgent || (is_due && !only_urgent))
			vector_push(pids, process->pid);
	}
}

void board_note_attempt(struct board *board, pid_t pid)
{
	struct board_process *process = map_find_u64(&board->processes, (uint64_t)pid);

	if (!process)
		return;
	process->verdict_at = clock_now();
	process->verdict_pause =
		process->is_urgent
			? PAUSE_MIN_NS
			: MIN(MAX(2 * process->verdict_pause, PAUSE_MIN_NS), PAUSE_MAX_NS);
	process->has_run_since_verdict = process->is_urgent = false;
	map_each(struct board_thread, thread, &process->threads)
		if (!board_note(board, thread)) {
			thread->noted_wait = 0;
			thread->noted_at = process->verdict_at;
		}
}

static struct note note_of(const struct node *node, const struct map *deadlocked)
{
	struct note note = { .wait = node->task->wait,
			     .began = clock_now() - node->task->wait.age_ns,
			     .is_deadlocked = map_find_u64(deadlocked, (uintptr_t)node),
			     .is_stopped = node->task->state == TASK_STOPPED };

	note.wait.age_ns = 0;
	return note;
}

static void note_thread(struct board *board, const struct node *node, const struct map *deadlocked)
{
	struct board_process *process =
		map_find_u64(&board->processes, (uint64_t)node->process->pid);
	struct board_thread *thread =
		process ? map_find_u64(&process->threads, node->task->id.number) : NULL;

	if (!thread)
		return;

	struct note note = note_of(node, deadlocked);
	const struct note *earlier = board_note(board, thread);
	bool is_same_wait = board_wait(board, thread->sleep.wait).kind == note.wait.kind &&
			    (!node->motion.has_moved || note.is_deadlocked) &&
			    (note.wait.kind != WAIT_NONE || note.is_stopped);

	/* A stop makes the kernel count the age afresh. */
	if (earlier)
		note.began = MIN(note.began, earlier->began);
	if (is_same_wait && note.wait.idle && thread->state.activity == ACTIVITY_BLOCKED)
		history_excuse(&thread->history);
	thread->note = note;
	thread->noted_wait = is_same_wait ? thread->sleep.wait : 0;
	thread->noted_at = clock_now();
}

static struct board_tasks sum_up_group(struct board *board, const struct verdict *verdict,
				       const struct task_set *tasks, const struct map *deadlocked)
{
	const struct node *lead = scene_node(verdict->scene, tasks->items[0]->id);

	for (size_t i = 0; i < tasks->count && map_count(deadlocked); i++) {
		const struct node *node = scene_node(verdict->scene, tasks->items[i]->id);

		if (map_find_u64(deadlocked, (uintptr_t)node)) {
			lead = node;
			break;
		}
	}

	const struct task *task = lead->task;
	struct board_tasks group = {
		.first = task->id,
		.count = tasks->count,
		.is_running = task->state == TASK_RUNNING || task->state == TASK_READY,
		.place = board_place_id(
			board, own_code_top(verdict->subject->look->main_module, task->trace)),
		.note = note_of(lead, deadlocked),
	};

	/* Nothing tells whether such a task has moved since, so its age stands still. */
	group.note.wait.age_ns = task->wait.age_ns;
	return group;
}

static void note_tasks(struct board *board, const struct verdict *verdict,
		       const struct map *deadlocked)
{
	const struct look *look = verdict->subject->look;
	struct board_process *process = map_find_u64(&board->processes, (uint64_t)look->info.pid);
	SCOPED(vector_drop) struct task_set tasks = { 0 };

	if (!process)
		return;
	vector_each(task, &look->tasks)
		if (!task->thread)
			vector_push(&tasks, task);

	SCOPED(stack_groups_free) struct stack_groups groups = stack_groups_make(look, &tasks);

	process->tasks.count = 0;
	vector_each(group, &groups) {
		struct board_tasks kept = sum_up_group(board, verdict, &group->tasks, deadlocked);

		if (process->tasks.count < TASK_GROUPS_MAX || kept.note.is_deadlocked)
			vector_push(&process->tasks, kept);
	}
}

/* Those that only queue behind a deadlock are no part of it. */
static void list_deadlocked(const struct finding *finding, struct node_list *nodes)
{
	vector_each(node, &finding->cycle)
		vector_push(nodes, *node);
	vector_each(node, &finding->unwaked)
		vector_push(nodes, *node);
	vector_each(node, &finding->tasks)
		if (!(*node)->next)
			vector_push(nodes, *node);
}

void board_take_verdict(struct board *board, const struct verdict *verdict)
{
	SCOPED(vector_drop) struct node_list nodes = { 0 };
	SCOPED(map_free) struct map deadlocked = { 0 };

	vector_each(finding, &verdict->findings)
		if (finding->kind < FINDING_BLOCKED)
			list_deadlocked(finding, &nodes);
	vector_each(node, &nodes)
		map_obtain_u64(&deadlocked, (uintptr_t)*node, 0, NULL);
	vector_each(node, &verdict->subject->nodes)
		vector_push(&nodes, node);
	vector_each(node, &nodes)
		if ((*node)->task->thread)
			note_thread(board, *node, &deadlocked);
	note_tasks(board, verdict, &deadlocked);
}
