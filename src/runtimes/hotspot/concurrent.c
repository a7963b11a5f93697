/* Reading the objects of java.util.concurrent, and of java.lang.Process. */
#include "runtimes/hotspot/concurrent.h"

#include "runtimes/hotspot/landmarks.h"
#include "runtimes/hotspot/object.h"
#include "runtimes/hotspot/threads.h"

#define JUC "java.util.concurrent."
#define LOCKS_PACKAGE JUC "locks."
#define READ_WRITE_SYNC LOCKS_PACKAGE "ReentrantReadWriteLock$Sync"

#define FRAME_WORDS_MAX 64
#define ARGUMENT_WORDS_MAX 4

/* Park blockers that exclude others, whether or not they record an owner. */
static const char *const lock_classes[] = {
	LOCKS_PACKAGE "ReentrantLock$Sync",
	READ_WRITE_SYNC,
	LOCKS_PACKAGE "StampedLock",
};

static struct wait explain_virtual_join(struct jvm *jvm, uint64_t blocker)
{
	uint64_t thread = registry_find_joined(jvm, blocker);
	struct wait wait = object_wait(jvm, WAIT_JOIN, thread);

	wait.is_classified = true;
	java_thread_set_owner(jvm, thread, &wait);
	return wait;
}

struct wait concurrent_explain_park(struct jvm *jvm, uint64_t thread_object, bool is_timed,
				    const struct trace *trace)
{
	uint64_t blocker = object_reference(jvm, thread_object, THREAD_CLASS, "parkBlocker");
	uint64_t owner = object_reference(jvm, blocker, LOCKS_PACKAGE "AbstractOwnableSynchronizer",
					  "exclusiveOwnerThread");
	bool is_lock = owner != 0;

	/* A timed park on nothing is how programs pause. */
	if (!blocker)
		return (struct wait){ .kind = is_timed ? WAIT_SLEEP : WAIT_CONDVAR };
	if (object_is(jvm, blocker, JUC "CountDownLatch$Sync") &&
	    java_call_find(trace, VIRTUAL_THREAD_CLASS ".joinNanos"))
		return explain_virtual_join(jvm, blocker);
	for (size_t i = 0; i < ARRAY_SIZE(lock_classes); i++)
		is_lock = is_lock || object_is(jvm, blocker, lock_classes[i]);
	struct wait wait = object_wait(jvm, is_lock ? WAIT_MONITOR : WAIT_CONDVAR, blocker);

	/* A writer waits for all readers. The lock records the first for as long as it reads. */
	if (is_lock && !owner && java_call_find(trace, "*$WriteLock.*"))
		owner = object_reference(jvm, blocker, READ_WRITE_SYNC, "firstReader");
	if (is_lock && java_thread_has_ended(jvm, owner))
		wait.owner_fate = OWNER_EXITED;
	if (!is_lock)
		owner = object_reference(jvm, blocker, JUC "FutureTask", "runner");
	java_thread_set_owner(jvm, owner, &wait);
	return wait;
}

/* An interpreted method's `this` is among its locals, which reach into its caller's frame. */
static pid_t find_awaited_child(struct jvm *jvm, const struct trace *trace,
				const struct frame *frame)
{
	static const char *const classes[] = { "java.lang.ProcessImpl", "java.lang.UNIXProcess" };
	uint64_t end = frame < vector_last(&trace->frames) ? frame[1].sp : frame->sp;

	end = MIN(end + ARGUMENT_WORDS_MAX * WORD, frame->sp + FRAME_WORDS_MAX * WORD);
	for (uint64_t slot = frame->sp; slot < end; slot += WORD)
		for (size_t i = 0; i < ARRAY_SIZE(classes); i++)
			if (object_is(jvm, jvm_word(jvm, slot), classes[i]))
				return (pid_t)object_integer(jvm, jvm_word(jvm, slot), classes[i],
							     "pid", 4);
	return -1;
}

/* 0 unless it is one of the queues that keep a count. */
static uint64_t queue_length(struct jvm *jvm, uint64_t queue)
{
	uint64_t counter = object_reference(jvm, queue, JUC "LinkedBlockingQueue", "count");

	return object_integer(jvm, counter, JUC "atomic.AtomicInteger", "value", 4) +
	       object_integer(jvm, queue, JUC "ArrayBlockingQueue", "count", 4) +
	       object_integer(jvm, queue, JUC "LinkedBlockingDeque", "count", 4) +
	       object_integer(jvm, queue, JUC "PriorityBlockingQueue", "size", 4);
}

static bool pool_has_jobs_queued(struct jvm *jvm, uint64_t thread_object)
{
	uint64_t holder = object_reference(jvm, thread_object, THREAD_CLASS, "holder");
	uint64_t worker = holder ? object_reference(jvm, holder, THREAD_HOLDER_CLASS, "task")
				 : object_reference(jvm, thread_object, THREAD_CLASS, "target");
	uint64_t pool = object_reference(jvm, worker, JUC "ThreadPoolExecutor$Worker", "this$0");

	return queue_length(jvm,
			    object_reference(jvm, pool, JUC "ThreadPoolExecutor", "workQueue"));
}

void concurrent_explain_call(struct jvm *jvm, uint64_t thread_object, const struct trace *trace,
			     struct wait *wait)
{
	const struct frame *frame = java_call_find(trace, "java.lang.*Process*.waitFor");
	const char *what;

	if (frame) {
		*wait = (struct wait){ .kind = WAIT_CHILD,
				       .timed = wait->timed,
				       .wanted_child = find_awaited_child(jvm, trace, frame) };
	} else if (java_job_consumes(trace, &what) && !pool_has_jobs_queued(jvm, thread_object)) {
		/* Consumers often run in a pool. With no job queued, this one holds none up. */
		wait->what = what;
		wait->is_classified = true;
	}
}
