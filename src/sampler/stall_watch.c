/* Following each thread's stalls as the sampler tells of its states. */
#include "sampler/stall_watch.h"

#include "base/duration.h"
#include "inspect/waits/site.h"

#include <stdio.h>

#define MARKS_MAX 16384
/* A loop can leave its callback with no change of state to show for it. */
#define CHECK_EVERY_NS (250 * NS_PER_MS)
/* How long a thread that sonde woke may take to go back to sleep. */
#define RESETTLING_NS (50 * NS_PER_MS)

struct watched_thread {
	struct task_id id;
	char name[THREAD_NAME_SIZE];
	struct stall_tracker tracker;
	bool is_told;      /* its open stall has passed the threshold */
	uint64_t began_at; /* of the last sampler that named it */
};

static struct stall_watch *watch_of(struct span_sink *sink)
{
	return (struct stall_watch *)sink;
}

static struct watched_thread *find_thread(const struct stall_watch *watch, struct task_id id)
{
	return map_find(&watch->threads, &id, sizeof(id));
}

static struct stall_event *tell(struct stall_watch *watch, const struct watched_thread *thread,
				struct stall_span span)
{
	struct stall_event *event = vector_append(&watch->events);

	*event = (struct stall_event){ .id = thread->id,
				       .span = span,
				       .callback = thread->tracker.callback };
	memcpy(event->name, thread->name, sizeof(event->name));
	return event;
}

static void note_end(struct stall_watch *watch, struct watched_thread *thread,
		     struct stall_span span)
{
	if (!thread->is_told && span.end - span.start < watch->threshold)
		return;
	if (!thread->is_told)
		tell(watch, thread, span)->is_late = true;
	tell(watch, thread, span)->is_end = true;
	thread->is_told = false;
}

static void advance(struct stall_watch *watch, struct watched_thread *thread, uint64_t now)
{
	struct stall_span ended;

	if (stall_tracker_advance(&thread->tracker, now, &ended))
		note_end(watch, thread, ended);
}

static void forget_marks(struct stall_watch *watch)
{
	landmarks_release(&watch->landmarks);
	map_free(&watch->marks);
}

static void take_beginning(struct span_sink *sink, uint64_t start, UNUSED unsigned rate_hz,
			   UNUSED const char *backend)
{
	forget_marks(watch_of(sink));
	watch_of(sink)->began_at = start;
	watch_of(sink)->check_due = 0;
}

static void take_task(struct span_sink *sink, struct task_id id, const char *name)
{
	struct watched_thread *thread =
		map_obtain(&watch_of(sink)->threads, &id, sizeof(id), sizeof(*thread), NULL);

	thread->id = id;
	thread->began_at = watch_of(sink)->began_at;
	snprintf(thread->name, sizeof(thread->name), "%s", name);
}

static uint32_t mark_stack(struct span_sink *sink, const struct trace *trace,
			   const struct module *main_module)
{
	struct stall_watch *watch = watch_of(sink);
	struct trace *named = &watch->named;
	bool added;

	if (trace->frames.count == 0)
		return 0;
	if (map_count(&watch->marks) == MARKS_MAX)
		map_free(&watch->marks);
	named->frames.count = 0;
	named->end = trace->end;
	vector_each(frame, &trace->frames)
		vector_push(&named->frames, *frame);
	trace_name(named, SYMBOLS_BASIC);
	/* Where in the innermost function a sample fell makes no difference. */
	named->frames.items[0].pc = (uintptr_t)named->frames.items[0].module;

	uint32_t *mark = map_obtain_u64(&watch->marks, wait_site_key(named), sizeof(*mark), &added);

	if (added)
		*mark = stall_mark_stack(&watch->landmarks, main_module, named);
	return *mark;
}

static uint32_t mark_wait(UNUSED struct span_sink *sink, const struct wait *wait)
{
	return stall_mark_wait(wait);
}

static void take_span(struct span_sink *sink, struct task_id id, uint64_t start, struct state state)
{
	struct stall_watch *watch = watch_of(sink);
	struct watched_thread *thread = find_thread(watch, id);
	struct stall_span ended;

	if (!thread)
		return;
	advance(watch, thread, start);
	if (stall_tracker_see(&thread->tracker, start, state, &ended))
		note_end(watch, thread, ended);
	if (thread->tracker.is_open && !thread->is_told)
		watch->check_due = MIN(watch->check_due, thread->tracker.start + watch->threshold);
}

static void take_exit(struct span_sink *sink, struct task_id id, uint64_t at)
{
	struct stall_watch *watch = watch_of(sink);
	struct watched_thread *thread = find_thread(watch, id);
	struct stall_span ended;

	if (!thread)
		return;
	advance(watch, thread, at);
	if (stall_tracker_close(&thread->tracker, at, &ended))
		note_end(watch, thread, ended);
	map_remove(&watch->threads, thread);
}

static void check_thread(struct stall_watch *watch, struct watched_thread *thread, uint64_t now)
{
	const struct stall_tracker *tracker = &thread->tracker;

	advance(watch, thread, now);
	if (!tracker->is_open || thread->is_told)
		return;
	thread->is_told = tracker->until >= tracker->start + watch->threshold;
	if (thread->is_told)
		tell(watch, thread,
		     (struct stall_span){ tracker->start, tracker->until, tracker->is_of_loop });
	else
		watch->check_due = MIN(watch->check_due, tracker->start + watch->threshold);
}

static struct error *take_tick(struct span_sink *sink, const struct sampling_totals *totals)
{
	struct stall_watch *watch = watch_of(sink);
	struct watched_thread *next = map_first(&watch->threads);

	if (totals->now < watch->check_due)
		return NULL;
	watch->check_due = totals->now + CHECK_EVERY_NS;
	while (next) {
		struct watched_thread *thread = next;

		next = map_next(thread);
		if (thread->began_at == watch->began_at)
			check_thread(watch, thread, totals->now);
		else /* it ended between two samplers */
			take_exit(sink, thread->id, totals->now);
	}
	return NULL;
}

struct stall_watch stall_watch_make(uint64_t threshold)
{
	return (struct stall_watch){
		.sink = { .begin = take_beginning,
			  .tick = take_tick,
			  .task = take_task,
			  .stack = mark_stack,
			  .wait = mark_wait,
			  .span = take_span,
			  .exit = take_exit },
		.threshold = threshold,
	};
}

void stall_watch_release(struct stall_watch *watch)
{
	forget_marks(watch);
	map_free(&watch->threads);
	vector_free(&watch->events);
	trace_release(&watch->named);
}

bool stall_watch_confirms(struct stall_watch *watch, const struct look *look,
			  const struct task *task)
{
	const struct watched_thread *thread = find_thread(watch, task->id);
	struct state state = {
		.activity = task->wait.kind == WAIT_NONE ? ACTIVITY_ON_CPU
			    : task->wait.idle            ? ACTIVITY_IDLE
							 : ACTIVITY_BLOCKED,
		.stack = mark_stack(&watch->sink, task->trace, look->main_module),
		.wait = stall_mark_wait(&task->wait),
	};

	return thread && stall_tracker_holds(&thread->tracker, state);
}

void stall_watch_excuse(struct stall_watch *watch)
{
	uint64_t until = clock_now() + RESETTLING_NS;

	map_each(struct watched_thread, thread, &watch->threads) {
		struct stall_tracker *tracker = &thread->tracker;

		/* A thread whose waits are short would have them all run together. */
		if (tracker->is_open && tracker->until - tracker->start >= watch->threshold / 2)
			tracker->excused_until = until;
	}
}
