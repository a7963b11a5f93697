/* Reading monitors, parks, waits and sleeps. */
#include "runtimes/hotspot/waits.h"

#include "runtimes/hotspot/concurrent.h"
#include "runtimes/hotspot/landmarks.h"
#include "runtimes/hotspot/object.h"
#include "runtimes/hotspot/safepoint.h"
#include "runtimes/hotspot/text.h"
#include "runtimes/hotspot/threads.h"

/* The owner locked the object before it had a monitor, so the monitor does not name it. */
#define OWNER_ANONYMOUS 1
#define LOCK_STACK_MAX 64

#define SEARCH_BYTES_MAX 8192
#define MIRROR_BYTES_MAX 128

static bool lock_stack_holds(struct jvm *jvm, uint64_t thread, uint64_t object)
{
	uint64_t stack = thread + jvm->layout.thread_locks.offset;
	uint64_t slot = stack + jvm->layout.locks_base.offset;
	uint64_t top = thread + jvm_field(jvm, stack, locks_top);

	for (int i = 0; i < LOCK_STACK_MAX && slot < top; i++, slot += WORD)
		if (object_is_root(jvm, object, jvm_word(jvm, slot)))
			return true;
	return false;
}

/* A monitor names its owner in whichever way the lock was first taken. */
static bool owns_monitor(struct jvm *jvm, uint64_t thread, uint64_t monitor, uint64_t object)
{
	uint64_t owner = jvm_field(jvm, monitor, monitor_owner);

	if (owner == OWNER_ANONYMOUS)
		return java_thread_stack_holds(jvm, thread,
					       jvm_field(jvm, monitor, monitor_stack_locker)) ||
		       (object && lock_stack_holds(jvm, thread, object));
	if (jvm->layout.thread_owner_id.size)
		return owner && owner == jvm_field(jvm, thread, thread_owner_id);
	return owner == thread || java_thread_stack_holds(jvm, thread, owner);
}

static uint64_t object_of_monitor(struct jvm *jvm, uint64_t monitor)
{
	return object_of_handle(jvm, monitor + jvm->layout.monitor_object.offset, 16);
}

/* From JDK 24, a virtual thread may leave its carrier with monitors held. */
static uint64_t find_unmounted_owner(struct jvm *jvm, uint64_t monitor, uint64_t object)
{
	uint64_t owner = jvm_field(jvm, monitor, monitor_owner);

	if (!owner || !jvm->layout.thread_owner_id.size)
		return 0;
	return owner == OWNER_ANONYMOUS ? registry_find_unmounted_holder(jvm, object)
					: registry_find(jvm, owner);
}

struct wait java_wait_to_enter(struct jvm *jvm, uint64_t waiter, uint64_t monitor)
{
	uint64_t object = object_of_monitor(jvm, monitor);
	struct wait wait = object_wait(jvm, WAIT_MONITOR, object);

	java_threads_list(jvm);
	vector_each(thread, &jvm->thread_list) {
		/* A monitor is reentrant: a waiter that owns it has just got it. */
		if (*thread != waiter && owns_monitor(jvm, *thread, monitor, object)) {
			wait.owner_tid = java_thread_id(jvm, *thread);
			return wait;
		}
	}
	java_thread_set_owner(jvm, find_unmounted_owner(jvm, monitor, object), &wait);
	if (waiter && wait.owner_tid == java_thread_id(jvm, waiter))
		wait.owner_tid = 0;
	return wait;
}

struct wait java_wait_in_object(struct jvm *jvm, uint64_t monitor, const struct trace *trace)
{
	uint64_t object = object_of_monitor(jvm, monitor);

	if (!java_call_find(trace, THREAD_CLASS ".join"))
		return object_wait(jvm, WAIT_CONDVAR, object);
	struct wait wait = object_wait(jvm, WAIT_JOIN, object);

	java_thread_set_owner(jvm, object, &wait);
	return wait;
}

/* Whether an object is the one on which threads wait for that class. Its mirror refers to it. */
static bool is_lock_of_class(struct jvm *jvm, uint64_t object, uint64_t klass)
{
	uint64_t mirror = class_mirror(jvm, klass);

	for (uint64_t at = 2 * WORD; mirror && at < MIRROR_BYTES_MAX;
	     at += object_reference_size(jvm))
		if (object_load(jvm, mirror + at) == object)
			return true;
	return false;
}

/* Searches some words for a class that another thread is initialising. lock may be 0. */
static bool find_awaited_class(struct jvm *jvm, uint64_t thread, uint64_t start, uint64_t size,
			       uint64_t lock, struct wait *wait)
{
	for (uint64_t at = start; at < start + MIN(size, SEARCH_BYTES_MAX); at += WORD) {
		uint64_t klass = jvm_word(jvm, at);
		uint64_t initialiser = klass % WORD ? 0 : jvm_field(jvm, klass, class_initialiser);

		if (initialiser == thread || !java_thread_exists(jvm, initialiser) ||
		    jvm_field(jvm, jvm_field(jvm, klass, class_pool), pool_class) != klass ||
		    (lock && !is_lock_of_class(jvm, lock, klass)))
			continue;
		*wait = (struct wait){
			.kind = WAIT_MONITOR,
			.address = klass,
			.object = text_of_class_member(jvm, klass, "<clinit>"),
			.owner_tid = java_thread_id(jvm, initialiser),
		};
		return true;
	}
	return false;
}

/*
 * A thread that needs a class which another is initialising holds that class meanwhile, in a field
 * of its JavaThread that is not exported. In older releases only its native frames have it.
 */
static bool explain_class_wait(struct jvm *jvm, uint64_t thread, const struct trace *trace,
			       const struct frame *java, struct wait *wait)
{
	uint64_t monitor = jvm_field(jvm, thread, thread_waiting), sp = trace->frames.items[0].sp;

	if (jvm->layout.jdk >= 17)
		return find_awaited_class(jvm, thread, thread, jvm->layout.thread_size, 0, wait);
	uint64_t lock = monitor ? object_of_monitor(jvm, monitor) : 0;

	return lock && find_awaited_class(jvm, thread, sp, java->sp - sp, lock, wait);
}

static const struct frame *first_java_frame(const struct trace *trace)
{
	vector_each(frame, &trace->frames)
		if (frame->named_by_runtime)
			return frame;
	return NULL;
}

/* For a thread that Java calls runnable, but that the JVM has put to sleep. */
static struct wait explain_unasked(struct jvm *jvm, uint64_t thread, const struct trace *trace,
				   enum wait_kind native_kind)
{
	const struct frame *java = first_java_frame(trace);
	struct wait wait = { .kind = WAIT_NONE };

	if (jvm_field(jvm, thread, thread_state) != THREAD_BLOCKED_IN_VM || !java ||
	    java_asked_to_wait(trace) || explain_class_wait(jvm, thread, trace, java, &wait))
		return wait;
	return wait_kinds[native_kind].is_in_memory ? safepoint_explain(jvm) : wait;
}

struct wait java_wait_explain(struct jvm *jvm, uint64_t thread, const struct trace *trace,
			      enum wait_kind native_kind)
{
	uint64_t entering = jvm_field(jvm, thread, thread_entering);
	uint64_t waiting = jvm_field(jvm, thread, thread_waiting);
	uint64_t object = java_thread_object(jvm, thread);
	uint64_t status = java_thread_status(jvm, object);
	struct wait wait = { .kind = WAIT_NONE };

	/* A thread that was notified stays in Object.wait until it has the monitor again. */
	if (entering || (waiting && (status & STATUS_BLOCKED)))
		return java_wait_to_enter(jvm, thread, entering ? entering : waiting);
	if (status & STATUS_RUNNABLE)
		return explain_unasked(jvm, thread, trace, native_kind);
	if (waiting)
		wait = java_wait_in_object(jvm, waiting, trace);
	else if (status & STATUS_PARKED)
		wait = concurrent_explain_park(jvm, java_thread_current_object(jvm, thread),
					       status & STATUS_TIMED, trace);
	else if (status & STATUS_SLEEPING)
		wait.kind = WAIT_SLEEP;
	wait.timed = wait.kind != WAIT_NONE && (status & STATUS_TIMED);
	if (wait.kind == WAIT_CONDVAR)
		concurrent_explain_call(jvm, object, trace, &wait);
	return wait;
}

void java_wait_finish(struct jvm *jvm, struct wait *wait)
{
	wait->idle = wait_kinds[wait->kind].is_for_work;
	wait->owner_pid = wait_owner(wait).number ? jvm->target->info.pid : 0;
}
