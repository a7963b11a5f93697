/* The board as a sink of spans. */
#include "sampler/board/board.h"

/* A verdict's own look may wake a thread, and the sampler dates that up to a few ticks late. */
#define WAKE_TOLERANCE_NS (150 * NS_PER_MS)

struct kept_place {
	uint32_t id;
	struct frame frame;
	struct own_frame own;
};

static struct board *board_of(struct span_sink *sink)
{
	return (struct board *)sink;
}

uint32_t board_place_id(struct board *board, struct own_frame place)
{
	if (!place.frame)
		return 0;

	bool added, is_named = place.location && place.location->function;
	const uint64_t key[] = { (uintptr_t)place.location, (uintptr_t)place.frame->module,
				 is_named ? 0 : place.frame->offset, (uintptr_t)place.named_caller,
				 place.frame->guessed };
	struct kept_place *kept =
		map_obtain(&board->place_ids, key, sizeof(key), sizeof(*kept), &added);

	if (added) {
		*kept = (struct kept_place){ (uint32_t)board->places.count + 1, *place.frame,
					     place };
		kept->own.frame = &kept->frame;
		vector_push(&board->places, &kept->own);
	}
	return kept->id;
}

struct own_frame board_place(const struct board *board, uint32_t id)
{
	return id ? *board->places.items[id - 1] : (struct own_frame){ 0 };
}

struct wait board_wait(const struct board *board, uint32_t id)
{
	return id ? board->waits.items[id - 1] : (struct wait){ 0 };
}

static uint32_t take_stack(struct span_sink *sink, const struct trace *trace,
			   const struct module *main_module)
{
	SCOPED(trace_release) struct trace named = { .end = trace->end };

	vector_each(frame, &trace->frames)
		vector_push(&named.frames, *frame);
	trace_name(&named, board_of(sink)->symbols);
	return board_place_id(board_of(sink), own_code_top(main_module, &named));
}

static uint32_t take_wait(struct span_sink *sink, const struct wait *wait)
{
	struct board *board = board_of(sink);
	const uint64_t key[] = {
		wait->kind | wait->access << 8 | wait->owner_fate << 16 | wait->evidence << 24,
		wait->idle | wait->timed << 1 | wait->is_retried << 2 | wait->is_for_result << 3,
		wait->address,
		(uint64_t)wait->descriptor,
		(uintptr_t)wait->object,
		(uintptr_t)wait->what,
		(uintptr_t)wait->syscall,
		(uintptr_t)wait->purpose,
		(uintptr_t)wait->amid,
		(uintptr_t)wait->stalled_loop,
		(uint64_t)wait->owner_pid,
		(uint64_t)wait->owner_tid,
		wait->owner_task.number,
	};
	uint32_t *id = map_obtain(&board->wait_ids, key, sizeof(key), sizeof(*id), NULL);

	if (!*id) {
		struct wait kept = *wait;

		/* These differ among the waits that the id stands for. */
		kept.timeout_ns = kept.age_ns = 0;
		kept.queues = (struct socket_queues){ 0 };
		vector_push(&board->waits, kept);
		*id = (uint32_t)board->waits.count;
	}
	return *id;
}

static void take_start(struct span_sink *sink, uint64_t start, UNUSED unsigned rate_hz,
		       UNUSED const char *backend)
{
	board_of(sink)->start = board_of(sink)->now = start;
}

static struct error *take_tick(struct span_sink *sink, const struct sampling_totals *totals)
{
	board_of(sink)->now = totals->now;
	return NULL;
}

static struct board_process *obtain_process(struct board *board, pid_t pid)
{
	struct board_process *process =
		map_obtain_u64(&board->processes, (uint64_t)pid, sizeof(*process), NULL);

	process->pid = pid;
	return process;
}

static void take_task(struct span_sink *sink, struct task_id id, const char *name)
{
	struct board_process *process = obtain_process(board_of(sink), (pid_t)id.pid);
	struct board_thread *thread =
		map_obtain_u64(&process->threads, id.number, sizeof(*thread), NULL);

	thread->tid = (pid_t)id.number;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
	if (thread->tid == process->pid || !process->name[0])
		memcpy(process->name, thread->name, sizeof(process->name));
}

const struct note *board_note(const struct board *board, const struct board_thread *thread)
{
	if (!thread->noted_wait || thread->noted_wait != thread->sleep.wait)
		return NULL;
	if (state_is_asleep(thread->state) && thread->since <= thread->noted_at + WAKE_TOLERANCE_NS)
		return &thread->note;
	/* A signal, or its own timer, wakes it to no purpose. */
	return thread->note.is_deadlocked && (state_is_asleep(thread->state) ||
					      thread->since + LASTING_NS > board->now)
		       ? &thread->note
		       : NULL;
}

enum activity board_activity(const struct board *board, const struct board_thread *thread)
{
	const struct note *note = board_note(board, thread);

	if (!state_is_asleep(thread->state))
		return thread->state.activity;
	if (note)
		return note->wait.idle && !note->is_deadlocked && !note->is_stopped
			       ? ACTIVITY_IDLE
			       : ACTIVITY_BLOCKED;
	return thread->state.activity == ACTIVITY_BLOCKED ? ACTIVITY_BLOCKED : ACTIVITY_IDLE;
}

static void extend_history(const struct board *board, struct board_thread *thread, uint64_t until)
{
	if (thread->since)
		history_add(&thread->history, board->period_ns, thread->since, until,
			    board_activity(board, thread));
	thread->since = until;
}

static struct board_thread *find_thread(const struct board_process *process, struct task_id id)
{
	return process ? map_find_u64(&process->threads, id.number) : NULL;
}

static void take_span(struct span_sink *sink, struct task_id id, uint64_t start, struct state state)
{
	struct board *board = board_of(sink);
	struct board_process *process = map_find_u64(&board->processes, (uint64_t)id.pid);
	struct board_thread *thread = find_thread(process, id);

	if (!thread)
		return;
	extend_history(board, thread, start);
	thread->state = state;
	if (state_is_asleep(state) && state.wait)
		thread->sleep = state;
	else if (!state_is_asleep(state) && state.stack)
		thread->working_place = state.stack;
	process->may_have_new_title = process->has_run_since_verdict = true;
}

static void release_process(struct board_process *process)
{
	map_free(&process->threads);
	vector_free(&process->tasks);
	free(process->command);
}

static void take_exit(struct span_sink *sink, struct task_id id, uint64_t at)
{
	struct board *board = board_of(sink);
	struct board_process *process = map_find_u64(&board->processes, (uint64_t)id.pid);
	struct board_thread *thread = find_thread(process, id);

	if (!thread)
		return;
	extend_history(board, thread, at);
	history_inherit_work(&process->departed, &thread->history);
	board->has_deadlock_moved |= thread->note.is_deadlocked;
	process->has_run_since_verdict = true;
	map_remove(&process->threads, thread);
	if (map_count(&process->threads) == 0) {
		release_process(process);
		map_remove(&board->processes, process);
	}
}

struct board board_make(enum symbol_level symbols, uint64_t span_ns)
{
	return (struct board){
		.sink = { .begin = take_start,
			  .tick = take_tick,
			  .task = take_task,
			  .stack = take_stack,
			  .wait = take_wait,
			  .span = take_span,
			  .exit = take_exit },
		.symbols = symbols,
		.period_ns = MAX(span_ns / (HISTORY_PERIODS - 1), NS_PER_S),
	};
}

void board_release(struct board *board)
{
	map_each(struct board_process, process, &board->processes)
		release_process(process);
	map_free(&board->processes);
	map_free(&board->place_ids);
	map_free(&board->wait_ids);
	vector_free(&board->places);
	vector_free(&board->waits);
}
