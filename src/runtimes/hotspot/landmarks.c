/* The methods of the JDK, and of a few common libraries, that say what a wait is for. */
#include "runtimes/hotspot/landmarks.h"

#include "base/names.h"
#include "runtimes/hotspot/jvm.h"

#define JUC "java.util.concurrent."
#define REQUEST(name) SAYS(name, LANDMARK_JOB, AMID_REQUEST)

const struct landmark java_landmarks[] = {
	PLAIN("java.lang.Object.wait*", LANDMARK_REQUEST),
	PLAIN("java.lang.Thread.sleep*", LANDMARK_REQUEST),
	PLAIN("jdk.internal.misc.Unsafe.park", LANDMARK_REQUEST),
	PLAIN("sun.misc.Unsafe.park", LANDMARK_REQUEST),
	PLAIN("java.lang.ref.Reference.waitForReferencePendingList", LANDMARK_REQUEST),
	PLAIN("java.lang.VirtualThread.takeVirtualThreadListToUnblock", LANDMARK_REQUEST),
	DISPATCH("io.netty.*.processSelectedKey", "Netty"),
	DISPATCH("io.netty.*.runAllTasks", "Netty"),
	ERRAND("sun.nio.ch.NioSocketImpl.read", NULL),
	ERRAND("sun.nio.ch.NioSocketImpl.write", NULL),
	ERRAND("java.net.SocketInputStream.socketRead0", NULL),

	RESULT(JUC "FutureTask.get", "Future.get"),
	RESULT(JUC "CompletableFuture.get", "CompletableFuture.get"),
	RESULT(JUC "CompletableFuture.join", "CompletableFuture.join"),
	RESULT(JUC "ForkJoinTask.get", "Future.get"),
	RESULT(JUC "ForkJoinTask.join", "ForkJoinTask.join"),
	RESULT(JUC "ForkJoinTask.quietlyJoin*", "ForkJoinTask.join"),
	RESULT(JUC "ForkJoinTask.invoke", "ForkJoinTask.invoke"),
	RESULT(JUC "ForkJoinTask.invokeAll", "ForkJoinTask.invokeAll"),
	RESULT(JUC "ForkJoinPool.invoke", "ForkJoinPool.invoke"),
	RESULT(JUC "ExecutorCompletionService.take", "CompletionService.take"),
	RESULT(JUC "StructuredTaskScope*.join*", "StructuredTaskScope.join"),
	RESULT(JUC "*.invokeAll", "ExecutorService.invokeAll"),
	RESULT(JUC "*.invokeAny", "ExecutorService.invokeAny"),
	RESULT(JUC "*.awaitTermination", "ExecutorService.awaitTermination"),
	RESULT(JUC "Semaphore.acquire*", "Semaphore.acquire"),
	RESULT(JUC "Semaphore.tryAcquire", "Semaphore.tryAcquire"),
	RESULT(JUC "CyclicBarrier.await", "CyclicBarrier.await"),
	RESULT(JUC "Phaser.arriveAndAwaitAdvance", "Phaser.arriveAndAwaitAdvance"),
	RESULT(JUC "Phaser.awaitAdvance*", "Phaser.awaitAdvance"),
	RESULT(JUC "Exchanger.exchange", "Exchanger.exchange"),
	RESULT(JUC "*Deque.put*", "BlockingQueue.put"),
	RESULT(JUC "*Queue.put", "BlockingQueue.put"),
	RESULT(JUC "*Deque.offer*", "BlockingQueue.offer"),
	RESULT(JUC "*Queue.offer", "BlockingQueue.offer"),
	RESULT(JUC "LinkedTransferQueue.transfer", "TransferQueue.transfer"),
	RESULT("java.io.PipedInputStream.awaitSpace", "PipedOutputStream.write"),
	RESULT("java.lang.*Process*.waitFor", "Process.waitFor"),
	RESULT("com.zaxxer.hikari.util.ConcurrentBag.borrow", "a pooled connection"),
	RESULT("org.apache.http.pool.AbstractConnPool.getPoolEntryBlocking", "a pooled connection"),
	RESULT("org.apache.*.pool2.impl.LinkedBlockingDeque.*First", "a pooled object"),
	LATCH(JUC "CountDownLatch.await", "CountDownLatch.await"),

	WORK(JUC "*Queue.take", "BlockingQueue.take"),
	WORK(JUC "*Deque.take*", "BlockingQueue.take"),
	WORK(JUC "*Queue.poll", "BlockingQueue.poll"),
	WORK(JUC "*Deque.poll*", "BlockingQueue.poll"),
	WORK(JUC "ForkJoinPool.awaitWork", "ForkJoinPool.awaitWork"),
	WORK("java.lang.ref.*ReferenceQueue.remove", "ReferenceQueue.remove"),
	WORK("java.lang.*Process*.waitForProcessExit*", NULL),
	WORK("org.eclipse.jetty.*$ReservedThread.*", NULL),
	CALLED(JUC "locks.Abstract*$ConditionObject.await*", "Condition.await"),

	JOB(JUC "ThreadPoolExecutor.runWorker"),
	JOB(JUC "ForkJoinPool$WorkQueue.topLevelExec"),
	JOB(JUC "ForkJoinPool$WorkQueue.runTask"),
	REQUEST("javax.servlet.http.HttpServlet.service"),
	REQUEST("jakarta.servlet.http.HttpServlet.service"),
	REQUEST("com.sun.net.httpserver.Filter$Chain.doFilter"),
	EXITS("java.lang.Shutdown.exit"),
	EXITS("java.lang.Shutdown.shutdown"),

	PLAIN(JUC "ThreadPoolExecutor.getTask", LANDMARK_POOL),
	PLAIN("jdk.internal.vm.Continuation.enter", LANDMARK_POOL),
	/* The JDK gives these to pools, and they wait for as long as nothing happens. */
	PLAIN("java.lang.ProcessHandleImpl$1.run", LANDMARK_POOL),
	PLAIN("java.lang.UNIXProcess.lambda$initStreams$*", LANDMARK_POOL),
	PLAIN("sun.nio.ch.EPollPort$EventHandlerTask.run", LANDMARK_POOL),
	PLAIN("sun.nio.ch.Poller.*[pP]ollerLoop", LANDMARK_POOL),
	PLAIN("com.sun.jmx.remote.internal.ArrayNotificationBuffer.fetchNotifications",
	      LANDMARK_POOL),
	{ 0 },
};

bool java_is_platform(const char *function)
{
	static const char *const packages[] = { "java.", "javax.", "jdk.", "sun.", NULL };

	return starts_with_any(function, packages);
}

/* A place among a stack's Java calls, inlined or not. */
struct calls {
	const struct trace *trace;
	size_t frames_seen;
	const struct location *call;
};

/* The next method's name, from the innermost; NULL at the end. */
static const char *next_call(struct calls *calls)
{
	calls->call = calls->call ? calls->call->caller : NULL;
	while (!calls->call || calls->call->language != &java_language) {
		if (calls->frames_seen == calls->trace->frames.count)
			return NULL;
		calls->call = calls->trace->frames.items[calls->frames_seen++].location;
	}
	return calls->call->function;
}

const struct frame *java_call_find(const struct trace *trace, const char *glob)
{
	struct calls calls = { .trace = trace };
	size_t literal = strcspn(glob, "*[");

	for (const char *name; java_is_platform(name = next_call(&calls));)
		if (strncmp(glob, name, literal) == 0 && fnmatch(glob, name, 0) == 0)
			return &trace->frames.items[calls.frames_seen - 1];
	return NULL;
}

bool java_asked_to_wait(const struct trace *trace)
{
	const char *name = next_call(&(struct calls){ .trace = trace });
	const struct landmark *landmark = landmark_named(&java_language, name);

	return landmark && landmark->role == LANDMARK_REQUEST;
}

bool java_job_consumes(const struct trace *trace, const char **what)
{
	struct calls calls = { .trace = trace };
	const struct landmark *wait = NULL;
	bool is_past_call = false;

	for (const char *name; (name = next_call(&calls));) {
		const struct landmark *landmark = landmark_named(&java_language, name);
		enum landmark_role role = landmark ? landmark->role : LANDMARK_NAME;

		if (!is_past_call && role >= LANDMARK_RESULT && role <= LANDMARK_WORK)
			wait = landmark;
		is_past_call = is_past_call || !java_is_platform(name);
		if (role == LANDMARK_POOL ||
		    (is_past_call && (!wait || wait->role != LANDMARK_WORK)))
			break;
		if (role == LANDMARK_JOB && wait) {
			*what = wait->what;
			return is_past_call && starts_with_any(name, (const char *[]){ JUC, NULL });
		}
	}
	return false;
}
