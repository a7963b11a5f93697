/*
 * What an asyncio task waits for. It is always a future: either another task or a gathering of
 * them, or a plain one, which only the call that made it explains.
 */
#include "base/duration.h"
#include "base/names.h"
#include "runtimes/python/tasks.h"

/* The words of a deque after its header. A block of it has a link before its items. */
enum { DEQUE_LENGTH, DEQUE_FIRST_BLOCK, DEQUE_FIRST_INDEX = 3 };

static const struct asyncio_call {
	const char *file, *function;
	const char *what;
	const char *line; /* the attribute of self in which waiters queue, or NULL */
	enum wait_kind kind;
	bool is_idle;
} calls[] = {
	{ "/asyncio/locks.py", "Lock.acquire", "asyncio.Lock", "_waiters", WAIT_MUTEX, false },
	{ "/asyncio/locks.py", "Semaphore.acquire", "Semaphore.acquire", "_waiters", WAIT_SEMAPHORE,
	  false },
	{ "/asyncio/locks.py", "Barrier.wait", "Barrier.wait", NULL, WAIT_BARRIER, false },
	{ "/asyncio/locks.py", "Event.wait", "Event.wait", NULL, WAIT_CONDVAR, true },
	{ "/asyncio/locks.py", "Condition.wait", "Condition.wait", NULL, WAIT_CONDVAR, true },
	{ "/asyncio/queues.py", "Queue.get", "Queue.get", NULL, WAIT_CHANNEL, true },
	{ "/asyncio/queues.py", "Queue.put", "Queue.put", "_putters", WAIT_CHANNEL, false },
	{ "/asyncio/queues.py", "Queue.join", "Queue.join", NULL, WAIT_CONDVAR, false },
	{ "/asyncio/tasks.py", "sleep", "asyncio.sleep", NULL, WAIT_SLEEP, true },
	{ "/asyncio/streams.py", "StreamReader._wait_for_data", "StreamReader.read", NULL,
	  WAIT_CONDVAR, true },
	{ "/asyncio/streams.py", "StreamWriter.drain", "StreamWriter.drain", NULL, WAIT_CONDVAR,
	  false },
	{ "/asyncio/base_events.py", "Server.serve_forever", "Server.serve_forever", NULL,
	  WAIT_CONDVAR, true },
	{ "/asyncio/subprocess.py", "Process.wait", "Process.wait", NULL, WAIT_CONDVAR, true },
};

/* Many tasks wait at one place, so the place remembers its row of `calls`. */
static const struct python_place *with_call(struct python_place *place)
{
	if (place->knows_call)
		return place;
	place->knows_call = true;
	place->is_in_asyncio = strstr(place->location->file, "/asyncio/");
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (python_is_at(place->location, calls[i].file, calls[i].function))
			place->call = &calls[i];
	return place;
}

/* The outermost under the program's own code decides, unless it is held up by a lock on its way. */
static const struct asyncio_call *find_call(const struct python_task *task,
					    struct python_frame *where)
{
	const struct asyncio_call *found = NULL;

	vector_each(frame, &task->frames) {
		const struct python_place *place = with_call(frame->place);

		if (!place->is_in_asyncio || (found && found->kind == WAIT_MUTEX))
			break;
		if (place->call) {
			found = place->call;
			*where = *frame;
		}
	}
	return found;
}

uint64_t asyncio_head_of_line(struct python *python, const struct python_task *task)
{
	struct python_heap *heap = &python->heap;
	struct python_frame frame;
	const struct asyncio_call *call = find_call(task, &frame);

	if (!call || !call->line)
		return 0;

	uint64_t line =
		python_attribute(heap, python_frame_local(python, frame, "self"), call->line);

	if (!python_is(heap, line, "collections.deque") || !python_field(heap, line, DEQUE_LENGTH))
		return 0;
	return remote_u64(&heap->memory,
			  python_field(heap, line, DEQUE_FIRST_BLOCK) +
				  (1 + python_field(heap, line, DEQUE_FIRST_INDEX)) * PYTHON_WORD);
}

/* The futures that a task waits for through the one that it awaits. */
struct joined {
	struct addresses futures;
	const char *what;
	bool needs_all;
	bool is_timed;
	bool shields; /* they go on if the task is cancelled */
};

static void joined_drop(struct joined *joined)
{
	vector_free(&joined->futures);
}

static void find_joined_by_call(struct python *python, struct python_frame frame,
				struct joined *joined)
{
	struct python_heap *heap = &python->heap;
	const struct location *location = frame.place->location;

	if (python_is_at(location, "/asyncio/tasks.py", "_wait")) {
		joined->what = "asyncio.wait";
		joined->needs_all = !python_string_is(
			heap, python_frame_local(python, frame, "return_when"), "FIRST_COMPLETED");
		joined->is_timed =
			python_is_set(heap, python_frame_local(python, frame, "timeout"));
		joined->shields = true;
		python_items(heap, python_frame_local(python, frame, "fs"), TASKS_MAX,
			     &joined->futures);
	} else if (python_is_at(location, "/asyncio/tasks.py", "wait_for")) {
		joined->what = "asyncio.wait_for";
		vector_push(&joined->futures, python_frame_local(python, frame, "fut"));
	} else if (python_is_at(location, "/asyncio/taskgroups.py", NULL)) {
		joined->what = "asyncio.TaskGroup";
		python_items(
			heap,
			python_attribute(heap, python_frame_local(python, frame, "self"), "_tasks"),
			TASKS_MAX, &joined->futures);
	}
}

static struct joined find_joined(struct python *python, const struct python_task *task)
{
	struct python_heap *heap = &python->heap;
	struct joined joined = { .needs_all = true };

	if (map_find_u64(&python->listed_tasks, task->awaited)) {
		joined.what = "await";
		vector_push(&joined.futures, task->awaited);
	} else if (python_is(heap, task->awaited, "_GatheringFuture")) {
		joined.what = "asyncio.gather";
		vector_push(&joined.futures, task->awaited);
	} else {
		/* A future that is written in Python adds a frame of its own. */
		for (size_t i = 0; i < MIN(task->frames.count, 2) && !joined.what; i++)
			find_joined_by_call(python, task->frames.items[i], &joined);
	}
	/* The future of a gather is no task, so its children take its place. */
	for (size_t i = 0; i < MIN(joined.futures.count, TASKS_MAX) && joined.needs_all; i++) {
		uint64_t future = joined.futures.items[i];

		if (!python_is(heap, future, "_GatheringFuture"))
			continue;
		joined.futures.items[i] = 0;
		python_items(heap, python_attribute(heap, future, "_children"),
			     TASKS_MAX - MIN(joined.futures.count, TASKS_MAX), &joined.futures);
	}
	return joined;
}

static struct task_id id_of(const struct python *python, uint64_t task)
{
	return (struct task_id){ &asyncio_kind, task, python->target->info.pid };
}

static bool explain_join(struct python *python, const struct python_task *task, struct wait *wait)
{
	SCOPED(joined_drop) struct joined joined = find_joined(python, task);
	SCOPED(vector_drop) VECTOR(struct task_id) ids = { 0 };
	bool has_others = false;

	vector_each(future, &joined.futures) {
		if (!asyncio_is_pending(python, *future))
			continue;
		if (map_find_u64(&python->listed_tasks, *future))
			vector_push(&ids, id_of(python, *future));
		else
			has_others = true;
	}
	if (!ids.count)
		return false;
	*wait = (struct wait){ .kind = WAIT_JOIN,
			       .what = joined.what,
			       .timed = joined.is_timed,
			       .owner_task = ids.items[0],
			       .is_open = has_others && !joined.needs_all };
	if (ids.count > 1)
		wait->wakers =
			wakers_intern(&module_store_locations(python->target->modules)->strings,
				      ids.items, ids.count, joined.needs_all);
	return true;
}

static void explain_lock(struct python *python, const struct python_task *task, struct wait *wait)
{
	const struct python_holding *holding = python_task_holding(python, wait->address);

	wait->object = python_name_lock(python, &task->frames, wait->address);
	if (holding && holding->holder) {
		wait->owner_task = id_of(python, holding->holder);
		wait->evidence = holding->evidence;
	}
}

struct wait asyncio_wait(struct python *python, const struct python_task *task)
{
	struct wait wait = { .kind = WAIT_CONDVAR, .idle = true, .what = "asyncio.Future" };
	struct python_frame frame;
	const struct asyncio_call *call = find_call(task, &frame);
	double seconds;

	if (!call) {
		explain_join(python, task, &wait);
		return wait;
	}
	wait = (struct wait){ .kind = call->kind,
			      .what = call->what,
			      .idle = call->is_idle,
			      .timed = call->kind == WAIT_SLEEP,
			      .is_for_result = !call->is_idle && call->kind != WAIT_MUTEX,
			      .address = python_frame_local(python, frame, "self") };
	if (call->kind == WAIT_MUTEX)
		explain_lock(python, task, &wait);
	if (call->kind == WAIT_SLEEP &&
	    python_number(&python->heap, python_frame_local(python, frame, "delay"), &seconds) &&
	    seconds > 0 && seconds < UINT32_MAX)
		wait.timeout_ns = (uint64_t)(seconds * (double)NS_PER_S);
	return wait;
}

/* asyncio's own Timeout has None for a deadline that never comes. The others are libraries'. */
static bool is_deadline(struct python_heap *heap, uint64_t manager)
{
	static const char *const types[] = { "Timeout", "timeout", "TimerContext", "CancelScope",
					     NULL };

	return names_find(types, python_type_of(heap, manager)->name) >= 0 &&
	       !python_is(heap, python_attribute(heap, manager, "_when"), "NoneType");
}

static bool has_deadline(struct python *python, const struct python_task *task,
			 struct addresses *managers)
{
	managers->count = 0;
	vector_each(frame, &task->frames) {
		if (with_call(frame->place)->is_in_asyncio &&
		    python_is_at(frame->place->location, "/asyncio/tasks.py", "wait_for") &&
		    python_is_set(&python->heap, python_frame_local(python, *frame, "timeout")))
			return true;
		python_frame_managers(python, *frame, managers);
	}
	vector_each(manager, managers)
		if (is_deadline(&python->heap, *manager))
			return true;
	return false;
}

/* To cancel a task cancels what it awaits. */
void asyncio_mark_timed(struct python *python)
{
	SCOPED(vector_drop) struct addresses timed = { 0 };
	SCOPED(vector_drop) struct addresses managers = { 0 };

	map_each(struct python_task, task, &python->tasks)
		if (task->awaited && has_deadline(python, task, &managers))
			vector_push(&timed, task->address);
	while (timed.count) {
		uint64_t address = timed.items[--timed.count];
		struct listed_task *listed = map_find_u64(&python->listed_tasks, address);

		if (!listed || listed->is_timed)
			continue;
		listed->is_timed = true;

		SCOPED(joined_drop)
		struct joined joined =
			find_joined(python, python_task_read(python, listed->kind, address));

		for (size_t i = 0; i < joined.futures.count && !joined.shields; i++)
			vector_push(&timed, joined.futures.items[i]);
	}
}
