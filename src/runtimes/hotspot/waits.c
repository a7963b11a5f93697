/* Reading monitors, parks, waits and sleeps. */
#include "runtimes/hotspot/waits.h"

#include "runtimes/hotspot/concurrent.h"
#include "runtimes/hotspot/landmarks.h"
#include "runtimes/hotspot/object.h"
#include "runtimes/hotspot/safepoint.h"
#include "runtimes/hotspot/text.h"
#include "runtimes/hotspot/threads.h"

/* The owner took the lock before there was a monitor, and has not yet signed for it. */
#define OWNER_ANONYMOUS 1
#define LOCK_STACK_MAX 64

#define THREAD_BYTES_MAX 8192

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
	return object_of_handle(jvm, monitor + jvm->layout.monitor_object.offset);
}

static struct wait explain_monitor(struct jvm *jvm, uint64_t waiter, uint64_t monitor)
{
	uint64_t object = object_of_monitor(jvm, monitor);
	struct wait wait = object_wait(jvm, WAIT_MONITOR, object);

	java_threads_list(jvm);
	vector_each(thread, &jvm->thread_list) {
		/* A monitor is reentrant: a waiter that owns it has just got it. */
		if (*thread != waiter && owns_monitor(jvm, *thread, monitor, object)) {
			wait.owner_tid = java_thread_id(jvm, *thread);
			break;
		}
	}
	return wait;
}

static struct wait explain_object_wait(struct jvm *jvm, uint64_t monitor, const struct trace *trace)
{
	uint64_t object = object_of_monitor(jvm, monitor);

	if (!java_call_find(trace, THREAD_CLASS ".join"))
		return object_wait(jvm, WAIT_CONDVAR, object);
	struct wait wait = object_wait(jvm, WAIT_JOIN, object);

	java_thread_set_owner(jvm, object, &wait);
	return wait;
}

/*
 * A thread that needs a class which another is initialising counts as runnable. Its JavaThread
 * holds that class meanwhile, in a field that is not exported.
 */
static bool explain_class_wait(struct jvm *jvm, uint64_t thread, struct wait *wait)
{
	uint64_t end = thread + MIN(jvm->layout.thread_size, THREAD_BYTES_MAX);

	for (uint64_t field = thread; field < end; field += WORD) {
		uint64_t klass = jvm_word(jvm, field);
		uint64_t initialiser = klass % WORD ? 0 : jvm_field(jvm, klass, class_initialiser);

		if (initialiser == thread || !java_thread_exists(jvm, initialiser) ||
		    jvm_field(jvm, jvm_field(jvm, klass, class_pool), pool_class) != klass)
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

static bool runs_java(const struct trace *trace)
{
	vector_each(frame, &trace->frames)
		if (frame->named_by_runtime)
			return true;
	return false;
}

/* To Java it is runnable, and yet the JVM has put it to sleep. */
static struct wait explain_unasked(struct jvm *jvm, uint64_t thread, const struct trace *trace,
				   enum wait_kind native_kind)
{
	struct wait wait = { .kind = WAIT_NONE };

	if (jvm_field(jvm, thread, thread_state) != THREAD_BLOCKED_IN_VM || !runs_java(trace) ||
	    java_asked_to_wait(trace) || explain_class_wait(jvm, thread, &wait))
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
		return explain_monitor(jvm, thread, entering ? entering : waiting);
	if (status & STATUS_RUNNABLE)
		return explain_unasked(jvm, thread, trace, native_kind);
	if (waiting)
		wait = explain_object_wait(jvm, waiting, trace);
	else if (status & STATUS_PARKED)
		wait = concurrent_explain_park(jvm, java_thread_current_object(jvm, thread), trace);
	else if (status & STATUS_SLEEPING)
		wait.kind = WAIT_SLEEP;
	wait.timed = wait.kind != WAIT_NONE && (status & STATUS_TIMED);
	/* A timed park on nothing is how programs pause. */
	if (wait.kind == WAIT_CONDVAR && !waiting && !wait.address && wait.timed)
		wait.kind = WAIT_SLEEP;
	if (wait.kind == WAIT_CONDVAR)
		concurrent_explain_call(jvm, object, trace, &wait);
	return wait;
}
