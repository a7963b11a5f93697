/* Reading monitors, parks, waits and sleeps. */
#include "runtimes/hotspot/waits.h"

#include "runtimes/hotspot/object.h"
#include "runtimes/hotspot/text.h"
#include "runtimes/hotspot/threads.h"

/* The bits of a thread's status, which JVMTI defines. */
enum {
	STATUS_TERMINATED = 0x2,
	STATUS_RUNNABLE = 0x4,
	STATUS_TIMED = 0x20,
	STATUS_SLEEPING = 0x40,
	STATUS_PARKED = 0x200,
	STATUS_BLOCKED = 0x400,
};

/* The owner took the lock before there was a monitor, and has not yet signed for it. */
#define OWNER_ANONYMOUS 1
#define LOCK_STACK_MAX 64

/* JavaThreadState's _thread_blocked. */
#define THREAD_BLOCKED_IN_VM 10
#define THREAD_BYTES_MAX 8192

#define LOCKS "java.util.concurrent.locks."

/* Park blockers that exclude others, whether or not they record an owner. */
static const char *const lock_classes[] = {
	LOCKS "ReentrantLock$Sync",
	LOCKS "ReentrantReadWriteLock$Sync",
	LOCKS "StampedLock",
};

static uint64_t read_status(struct jvm *jvm, uint64_t object)
{
	uint64_t holder = object_reference(jvm, object, THREAD_CLASS, "holder");

	return holder ? object_integer(jvm, holder, THREAD_CLASS "$FieldHolder", "threadStatus", 4)
		      : object_integer(jvm, object, THREAD_CLASS, "threadStatus", 4);
}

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

static struct wait wait_on(struct jvm *jvm, enum wait_kind kind, uint64_t object)
{
	return (struct wait){
		.kind = kind,
		.address = object,
		.object = object_describe(jvm, object),
	};
}

static uint64_t object_of_monitor(struct jvm *jvm, uint64_t monitor)
{
	return object_of_handle(jvm, monitor + jvm->layout.monitor_object.offset);
}

static struct wait explain_monitor(struct jvm *jvm, uint64_t waiter, uint64_t monitor)
{
	uint64_t object = object_of_monitor(jvm, monitor);
	struct wait wait = wait_on(jvm, WAIT_MONITOR, object);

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

/* Whether the innermost Java frames, past Object.wait itself, are those of Thread.join. */
static bool is_joining(const struct trace *trace)
{
	static const char wait_prefix[] = "java.lang.Object.wait";

	for (size_t i = 0; i < trace->frames.count; i++)
		for (const struct location *at = trace->frames.items[i].location; at;
		     at = at->caller)
			if (at->language == &java_language &&
			    strncmp(at->function, wait_prefix, strlen(wait_prefix)) != 0)
				return strcmp(at->function, THREAD_CLASS ".join") == 0;
	return false;
}

static struct wait explain_object_wait(struct jvm *jvm, uint64_t monitor, const struct trace *trace)
{
	uint64_t object = object_of_monitor(jvm, monitor);

	if (!is_joining(trace))
		return wait_on(jvm, WAIT_CONDVAR, object);
	struct wait wait = wait_on(jvm, WAIT_JOIN, object);

	wait.owner_tid = java_thread_id(jvm, java_thread_of_object(jvm, object));
	return wait;
}

static struct wait explain_park(struct jvm *jvm, uint64_t thread)
{
	uint64_t blocker = object_reference(jvm, java_thread_current_object(jvm, thread),
					    THREAD_CLASS, "parkBlocker");
	uint64_t owner = object_reference(jvm, blocker, LOCKS "AbstractOwnableSynchronizer",
					  "exclusiveOwnerThread");
	bool is_lock = owner != 0;

	for (size_t i = 0; i < ARRAY_SIZE(lock_classes); i++)
		is_lock = is_lock || object_is(jvm, blocker, lock_classes[i]);
	struct wait wait = wait_on(jvm, is_lock ? WAIT_MONITOR : WAIT_CONDVAR, blocker);

	wait.owner_tid = java_thread_id(jvm, java_thread_of_object(jvm, owner));
	if (read_status(jvm, owner) == STATUS_TERMINATED)
		wait.owner_fate = OWNER_EXITED;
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

struct wait java_wait_explain(struct jvm *jvm, uint64_t thread, const struct trace *trace)
{
	uint64_t entering = jvm_field(jvm, thread, thread_entering);
	uint64_t waiting = jvm_field(jvm, thread, thread_waiting);
	uint64_t status = read_status(jvm, java_thread_object(jvm, thread));
	struct wait wait = { .kind = WAIT_NONE };

	/* A thread that was notified stays in Object.wait until it has the monitor again. */
	if (entering || (waiting && (status & STATUS_BLOCKED)))
		return explain_monitor(jvm, thread, entering ? entering : waiting);
	if ((status & STATUS_RUNNABLE) && runs_java(trace) &&
	    jvm_field(jvm, thread, thread_state) == THREAD_BLOCKED_IN_VM &&
	    explain_class_wait(jvm, thread, &wait))
		return wait;
	if (waiting)
		wait = explain_object_wait(jvm, waiting, trace);
	else if (status & STATUS_PARKED)
		wait = explain_park(jvm, thread);
	else if (status & STATUS_SLEEPING)
		wait.kind = WAIT_SLEEP;
	/* A timed park on nothing is how programs pause. */
	if (wait.kind == WAIT_CONDVAR && !waiting && !wait.address && (status & STATUS_TIMED))
		wait.kind = WAIT_SLEEP;
	wait.timed = wait.kind != WAIT_NONE && (status & STATUS_TIMED);
	return wait;
}
