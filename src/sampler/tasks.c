/* The wall-clock profile of a process's tasks. */
#include "sampler/tasks.h"

#include "base/duration.h"
#include "sampler/ticker.h"

#define NAP_NS (50 * NS_PER_MS)

struct followed {
	uint64_t last_tick; /* in which it was seen */
	/* A sink's ids are small numbers, and a task's own may be an address. */
	struct task_id id;
	struct state state;
};

struct task_sampling {
	struct span_sink *sink;
	struct sampling_totals *totals;
	struct map tasks; /* struct followed, by struct task_id */
	uint64_t last_number;
};

static uint32_t stack_id(struct span_sink *sink, struct map *known, const struct look *look,
			 const struct task *task)
{
	bool added;
	uint32_t *id = map_obtain_u64(known, (uintptr_t)task->trace, sizeof(*id), &added);

	if (added)
		*id = sink->stack(sink, task->trace, look->main_module);
	return *id;
}

static uint32_t wait_id(struct span_sink *sink, struct map *known, const struct wait *wait)
{
	uint64_t key[] = { wait->kind << 1 | wait->idle, wait->address, (uintptr_t)wait->object,
			   (uintptr_t)wait->what, wait_owner(wait).number };
	bool added;
	uint32_t *id = map_obtain(known, key, sizeof(key), sizeof(*id), &added);

	if (added && wait->kind != WAIT_NONE)
		*id = sink->wait(sink, wait);
	return *id;
}

/* One that is in a system call has the wait of its thread. */
static const struct wait *wait_of(const struct look *look, const struct task *task)
{
	const struct task *thread = task->carrier && task->wait.kind == WAIT_NONE
					    ? look_find_thread(look, task->carrier)
					    : NULL;

	return thread && task->state == TASK_WAITING ? &thread->wait : &task->wait;
}

static enum activity activity_of(const struct task *task, const struct wait *wait)
{
	if (task->state == TASK_WAITING)
		return wait->idle ? ACTIVITY_IDLE : ACTIVITY_BLOCKED;
	return task->state == TASK_READY ? ACTIVITY_READY : ACTIVITY_ON_CPU;
}

static void record_look(struct task_sampling *sampling, const struct look *look)
{
	SCOPED(map_free) struct map stacks = { 0 };
	SCOPED(map_free) struct map waits = { 0 };
	struct span_sink *sink = sampling->sink;
	uint64_t now = sampling->totals->now, tick = sampling->totals->ticks;

	vector_each(task, &look->tasks) {
		if (task->thread) {
			sampling->totals->disturbed += task->thread->disturbed;
			continue;
		}

		const struct wait *wait = wait_of(look, task);
		struct state state = { .activity = activity_of(task, wait),
				       .stack = stack_id(sink, &stacks, look, task),
				       .wait = wait_id(sink, &waits, wait) };
		bool added;
		struct followed *followed = map_obtain(&sampling->tasks, &task->id,
						       sizeof(task->id), sizeof(*followed), &added);

		if (added) {
			SCOPED(memory_drop)
			char *name = xasprintf("%s %ju", task->id.kind->noun,
					       (uintmax_t)task->id.number);

			followed->id = (struct task_id){ task->id.kind, ++sampling->last_number,
							 task->id.pid };
			sink->task(sink, followed->id, task->name ?: name);
		}
		if (added || !state_equal(state, followed->state))
			sink->span(sink, followed->id, now, state);
		followed->state = state;
		followed->last_tick = tick;
	}
	for (struct followed *next, *followed = map_first(&sampling->tasks); followed;
	     followed = next) {
		next = map_next(followed);
		if (followed->last_tick != tick) {
			sink->exit(sink, followed->id, now);
			map_remove(&sampling->tasks, followed);
		}
	}
}

static void sleep_until(uint64_t due)
{
	while (clock_now() < due && !interrupted)
		clock_sleep_until(MIN(due, clock_now() + NAP_NS));
}

struct error *sample_tasks(struct inspector *inspector, const struct sampler_options *options,
			   struct span_sink *sink, struct sampling_totals *totals)
{
	struct task_sampling sampling = { .sink = sink, .totals = totals };
	/* To wait for a running thread to sleep would bias the profile. */
	struct look_options how = { .symbols = MIN(options->symbols, SYMBOLS_BASIC),
				    .stop = options->stop,
				    .running = options->stop == STOP_NEVER ? RUNNING_GENTLY
									   : RUNNING_STOP,
				    .unwind = options->unwind,
				    .deadline = DEADLINE_NEVER,
				    .leave_peers = true };
	uint64_t start = clock_now(), end = start + MIN(options->duration, UINT64_MAX - start);
	struct ticker ticker = ticker_start(options->rate_hz, start);
	struct error *err = NULL;

	*totals = (struct sampling_totals){ .now = start };
	sink->begin(sink, start, options->rate_hz, backend_names[BACKEND_POLL]);
	sink->process(sink, &inspector->target->info);
	while (!err && !interrupted && totals->now < end) {
		SCOPED(look_drop) struct look *look = NULL;
		SCOPED(error_drop) struct error *ended = inspector_look(inspector, &how, &look);

		if (ended || interrupted)
			break;
		ticker_advance(&ticker, totals->now);
		totals->ticks = ticker.taken;
		totals->missed_ticks = ticker.missed;
		record_look(&sampling, look);
		err = sink->tick(sink, totals);
		sleep_until(MIN(end, MAX(ticker.due, 2 * clock_now() - totals->now)));
		totals->now = clock_now();
	}
	if (!err && !sampling.last_number)
		warnings_add(inspector->target->warnings, WARNING_UNSEEN_WORK,
			     "process %d has no tasks other than threads; leave out --tasks to "
			     "sample its threads",
			     inspector->target->info.pid);
	else if (totals->missed_ticks > totals->ticks)
		warnings_add(inspector->target->warnings, WARNING_MISSED_TICKS,
			     "reading the tasks is slow, so there were only %.1f ticks a second",
			     (double)totals->ticks * NS_PER_S / (double)(totals->now - start));
	map_free(&sampling.tasks);
	return err;
}
