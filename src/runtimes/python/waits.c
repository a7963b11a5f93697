/*
 * What a thread waits for, in Python's terms. To the kernel, each of its locks, queues, events and
 * joins is a semaphore, and the GIL is a condition variable with a timeout.
 */
#include "base/names.h"
#include "runtimes/python/tasks.h"
#include "runtimes/python/threads.h"

#define FRAMES_READ 8
#define STACK_SLOTS_MAX 256
#define RLOCK_OWNER 1 /* the word after the header */

/* From the GIL's interval, which a free-threaded build has another word before. */
#define GIL_HOLDER 8
#define GIL_LOCKED 16
#define GIL_WAITED_ON 32 /* two condition variables, each with its mutex */
#define GIL_WAITED_ON_SIZE 176

/* From 3.13: how far before the event that a join waits for the handle has its thread's ident. */
#define HANDLE_IDENT_REACH 40

/* The types that a thread can sleep on. Each has its semaphore, or the byte to park on, first. */
enum primitive {
	PRIMITIVE_NONE = -1,
	PRIMITIVE_LOCK,
	PRIMITIVE_RLOCK,
	PRIMITIVE_QUEUE,
	PRIMITIVE_SHARED
};
static const char *const primitive_types[] = { "_thread.lock", "_thread.RLock",
					       "_queue.SimpleQueue", "_multiprocessing.SemLock",
					       NULL };

struct waiter {
	struct python *python;
	const struct task *task;
	const struct thread_state_entry *state;
	struct python_frames frames;
	uint64_t parked_on; /* from 3.13: the address that it waits on, if it is parked */
	uint64_t object;
	enum primitive primitive;
};

static void set_owner(const struct waiter *waiter, pid_t tid, struct wait *wait)
{
	wait->owner_pid = tid ? waiter->python->target->info.pid : 0;
	wait->owner_tid = tid;
}

static void set_owner_by_pthread(const struct waiter *waiter, uint64_t pthread, struct wait *wait)
{
	const struct thread_state_entry *owner = python_thread_by_pthread(waiter->python, pthread);

	set_owner(waiter, owner ? owner->tid : 0, wait);
}

static uint64_t find_gil(struct python *python, uint64_t futex)
{
	const struct python_layout *layout = &python->layout;

	vector_each(interpreter, &python->interpreters) {
		uint64_t gil = layout->at.runtime_gil
				       ? layout->runtime + layout->at.runtime_gil
				       : remote_u64(&python->heap.memory,
						    *interpreter + layout->at.interpreter_gil);

		gil += layout->is_free_threaded ? PYTHON_WORD : 0;
		if (futex - (gil + GIL_WAITED_ON) < GIL_WAITED_ON_SIZE)
			return gil;
	}
	return 0;
}

static bool explain_gil(const struct waiter *waiter, struct wait *wait)
{
	struct python *python = waiter->python;
	struct remote *memory = &python->heap.memory;
	uint64_t gil = find_gil(python, waiter->task->thread->call.arguments[0]);

	if (!gil)
		return false;
	/* Its timeout only serves to ask the holder to let go. */
	*wait = (struct wait){ .kind = WAIT_CONDVAR,
			       .syscall = wait->syscall,
			       .what = "GIL",
			       .address = gil,
			       .acts_as_lock = true,
			       .is_classified = true,
			       .is_retried = true };
	if (remote_u32(memory, gil + GIL_LOCKED) != 1)
		return true;

	uint64_t holder = remote_u64(memory, gil + GIL_HOLDER);

	vector_each(state, &python->threads)
		if (state->address == holder && state->tid != waiter->task->thread->tid)
			set_owner(waiter, state->tid, wait);
	return true;
}

static enum primitive primitive_of(struct python_heap *heap, uint64_t object)
{
	for (int i = 0; primitive_types[i]; i++)
		if (python_base_named(heap, object, primitive_types[i]))
			return i;
	return PRIMITIVE_NONE;
}

static bool try_object(struct waiter *waiter, uint64_t object, uint64_t semaphore)
{
	struct python_heap *heap = &waiter->python->heap;

	if (!object || (semaphore && python_field(heap, object, 0) != semaphore))
		return false;
	waiter->primitive = primitive_of(heap, object);
	waiter->object = waiter->primitive == PRIMITIVE_NONE ? 0 : object;
	return waiter->object;
}

/*
 * A thread that is parked has a semaphore of its own, after the address that it waits on. Any other
 * has the object, or a method of it, among the operands of the call.
 */
static void find_object(struct waiter *waiter, uint64_t semaphore)
{
	struct python *python = waiter->python;
	struct python_heap *heap = &python->heap;
	struct python_frame frame = waiter->frames.items[0];

	if (python->layout.minor >= 13) {
		waiter->parked_on = remote_u64(&heap->memory, semaphore - PYTHON_WORD);
		if (waiter->parked_on % PYTHON_WORD == 0 &&
		    try_object(waiter, waiter->parked_on - python->layout.header, 0))
			return;
	}

	uint32_t slots =
		remote_u32(&heap->memory, frame.place->code + python->layout.at.code_stack_size);

	for (size_t slot = 0; slot < MIN(slots, STACK_SLOTS_MAX); slot++) {
		uint64_t value = python_frame_value(python, frame, slot);

		if (try_object(waiter, python_method_self(heap, value) ?: value, semaphore))
			return;
	}
}

/* Until 3.12 a thread holds a lock for as long as it lives, and a join waits for that. */
static uint64_t joined_by_lock(const struct waiter *waiter)
{
	struct python_heap *heap = &waiter->python->heap;
	struct python_table threads =
		python_thread_objects(waiter->python, waiter->state->interpreter);
	int64_t pthread = 0;

	for (uint64_t i = 0; i < threads.count && waiter->object && !pthread; i++)
		if (python_attribute(heap, python_table_value(heap, &threads, i), "_tstate_lock") ==
		    waiter->object)
			python_integer(heap, python_table_key(heap, &threads, i), &pthread);
	return (uint64_t)pthread;
}

static uint64_t joined_by_handle(const struct waiter *waiter)
{
	for (uint64_t back = 0; back < HANDLE_IDENT_REACH; back += PYTHON_WORD) {
		uint64_t word = remote_u64(&waiter->python->heap.memory,
					   (waiter->parked_on & -PYTHON_WORD) - back);

		if (python_thread_by_pthread(waiter->python, word))
			return word;
	}
	return 0;
}

static bool explain_join(const struct waiter *waiter, struct wait *wait)
{
	static const char *const joins[] = { "Thread.join", "Thread._wait_for_tstate_lock",
					     "_shutdown", NULL };
	const struct location *location = waiter->frames.items[0].place->location;
	bool has_handles = waiter->python->layout.minor >= 13;

	if (!python_is_at(location, "/threading.py", NULL) ||
	    names_find(joins, location->function) < 0)
		return false;
	set_owner_by_pthread(waiter,
			     has_handles ? joined_by_handle(waiter) : joined_by_lock(waiter), wait);
	wait->what = "Thread.join";
	/* A thread that can't be found is just ending. */
	if (wait->owner_tid) {
		wait->kind = WAIT_JOIN;
		wait->idle = false;
		wait->address = 0;
	}
	return true;
}

/* One thread at a time imports a module, and the others wait on a lock that is only a signal. */
static bool explain_import(const struct waiter *waiter, struct wait *wait)
{
	struct python_heap *heap = &waiter->python->heap;
	struct python_frame frame = waiter->frames.items[0];
	int64_t pthread;

	if (strcmp(frame.place->location->function, "_ModuleLock.acquire") != 0)
		return false;

	uint64_t lock = python_frame_local(waiter->python, frame, "self");
	const char *module = python_intern_string(heap, python_attribute(heap, lock, "name"));
	SCOPED(memory_drop) char *what = xasprintf("the import lock of %s", module ?: "a module");

	wait->idle = false;
	wait->acts_as_lock = true;
	wait->what = python_intern(heap, what);
	wait->address = lock;
	if (python_integer(heap, python_attribute(heap, lock, "owner"), &pthread))
		set_owner_by_pthread(waiter, (uint64_t)pthread, wait);
	if (wait->owner_tid == waiter->state->tid)
		set_owner(waiter, 0, wait);
	return true;
}

static void find_rlock_owner(const struct waiter *waiter, struct wait *wait)
{
	uint64_t pthread = python_field(&waiter->python->heap, waiter->object, RLOCK_OWNER);

	/* If that is the waiter, it has just been given the lock. */
	if (pthread != waiter->state->pthread)
		set_owner_by_pthread(waiter, pthread, wait);
	if (python_thread_is_gone(waiter->python, pthread))
		wait->owner_fate = OWNER_EXITED;
}

/* A task that awaits inside the block can leave it only when the thread of its loop goes on. */
static void find_lock_holder(const struct waiter *waiter, struct wait *wait)
{
	struct python *python = waiter->python;
	const struct python_holding *holding = python_thread_holding(python, waiter->object);

	if (holding)
		set_owner(waiter, (pid_t)holding->holder, wait);
	else if ((holding = python_task_holding(python, waiter->object)))
		set_owner_by_pthread(waiter, asyncio_loop_thread(python, holding->holder), wait);
	if (holding)
		wait->evidence = holding->evidence;
}

static void explain_lock(const struct waiter *waiter, struct wait *wait)
{
	bool is_recursive = waiter->primitive == PRIMITIVE_RLOCK;

	wait->idle = false;
	wait->acts_as_lock = true;
	wait->what = is_recursive ? "threading.RLock" : "threading.Lock";
	wait->address = waiter->object;
	wait->object = python_name_lock(waiter->python, &waiter->frames, waiter->object);
	if (is_recursive)
		find_rlock_owner(waiter, wait);
	else
		find_lock_holder(waiter, wait);
}

static void explain_semaphore(struct waiter *waiter, struct wait *wait)
{
	const struct location *location = waiter->frames.items[0].place->location;
	/* A condition gives each waiter a lock to sleep on. */
	bool is_condition = strcmp(location->function, "Condition.wait") == 0;

	find_object(waiter, wait->address);
	if (explain_join(waiter, wait) || explain_import(waiter, wait) ||
	    (is_condition && waiter->primitive != PRIMITIVE_RLOCK))
		return;
	switch (waiter->primitive) {
	case PRIMITIVE_LOCK:
	case PRIMITIVE_RLOCK:
		explain_lock(waiter, wait);
		break;
	case PRIMITIVE_QUEUE:
		wait->what = "SimpleQueue.get";
		break;
	case PRIMITIVE_SHARED:
		wait->what = "a multiprocessing lock or semaphore";
		wait->idle = false;
		break;
	case PRIMITIVE_NONE:
		/* A lock inside the interpreter or an extension, such as a buffered file's. */
		wait->idle = false;
	}
}

void python_explain_thread(struct python *python, const struct task *task, struct wait *wait)
{
	struct waiter waiter = { .python = python, .task = task, .primitive = PRIMITIVE_NONE };

	if (!wait_kinds[wait->kind].is_in_memory)
		return;
	python_list_threads(python);
	if (explain_gil(&waiter, wait) || wait->kind != WAIT_SEMAPHORE)
		return;
	vector_each(state, &python->threads)
		if (!waiter.frames.count && python_state_is_of(python, state, task->thread)) {
			waiter.state = state;
			python_frames_of_thread(python, state->address, FRAMES_READ,
						&waiter.frames);
		}
	if (waiter.frames.count)
		explain_semaphore(&waiter, wait);
	vector_free(&waiter.frames);
	/* A signal handler may end it. Whether Python has one depends on how it was started. */
	wait->is_private &= wait->acts_as_lock;
}
