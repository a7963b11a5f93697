/* What the names of Python's frames say: whose code each is, and which of them wait for what. */
#include "runtimes/python/python.h"

#include <fnmatch.h>

/* Names such as `wait` and `Queue.get` are anybody's, so each row has its file. */
/* clang-format off */
#define IN(path, name, its_role, words) \
	{ .file = (path), .pattern = (name), .role = LANDMARK_##its_role, .what = (words) }
#define WORKER(path, name) \
	{ .file = (path), .pattern = (name), .role = LANDMARK_WORK, .runs_jobs = true }
/* clang-format on */

/* Until 3.10 a static method has no class in its name, which a leading star allows for. */
const struct landmark python_landmarks[] = {
	IN("/threading.py", "Condition.wait", NAME, "Condition.wait"),
	IN("/threading.py", "Event.wait", NAME, "Event.wait"),
	IN("/threading.py", "Semaphore.acquire", RESULT, "Semaphore.acquire"),
	IN("/threading.py", "Barrier.wait", RESULT, "Barrier.wait"),
	IN("/threading.py", "Thread.start", RESULT, "Thread.start"),
	IN("/threading.py", "_shutdown", LINGER, AMID_EXIT),
	IN("/queue.py", "Queue.get", WORK, "Queue.get"),
	IN("/queue.py", "Queue.put", RESULT, "Queue.put"),
	IN("/queue.py", "Queue.join", RESULT, "Queue.join"),

	IN("/futures/_base.py", "Future.result", RESULT, "Future.result"),
	IN("/futures/_base.py", "Future.exception", RESULT, "Future.exception"),
	IN("/futures/_base.py", "wait", RESULT, "futures.wait"),
	IN("/futures/_base.py", "as_completed", RESULT, "futures.as_completed"),
	IN("/futures/thread.py", "_worker", WORK, NULL),
	IN("/futures/thread.py", "_WorkItem.run", JOB, AMID_JOB),
	IN("/futures/process.py", "_ExecutorManagerThread.run", WORK, NULL),
	IN("/futures/process.py", "_queue_management_worker", WORK, NULL),
	WORKER("/futures/process.py", "_process_worker"),

	IN("/multiprocessing/pool.py", "Pool.map", RESULT, "Pool.map"),
	IN("/multiprocessing/pool.py", "Pool.starmap", RESULT, "Pool.starmap"),
	IN("/multiprocessing/pool.py", "Pool.apply", RESULT, "Pool.apply"),
	IN("/multiprocessing/pool.py", "Pool.join", RESULT, "Pool.join"),
	IN("/multiprocessing/pool.py", "IMapIterator.next", RESULT, "Pool.imap"),
	IN("/multiprocessing/pool.py", "ApplyResult.get", RESULT, "AsyncResult.get"),
	IN("/multiprocessing/pool.py", "ApplyResult.wait", RESULT, "AsyncResult.wait"),
	IN("/multiprocessing/pool.py", "*_handle_workers", WORK, NULL),
	IN("/multiprocessing/pool.py", "*_handle_tasks", WORK, NULL),
	IN("/multiprocessing/pool.py", "*_handle_results", WORK, NULL),
	WORKER("/multiprocessing/pool.py", "worker"),
	IN("/multiprocessing/queues.py", "Queue.get", WORK, "Queue.get"),
	IN("/multiprocessing/queues.py", "SimpleQueue.get", WORK, "SimpleQueue.get"),
	IN("/multiprocessing/queues.py", "*Queue.put", RESULT, "Queue.put"),
	IN("/multiprocessing/queues.py", "JoinableQueue.join", RESULT, "Queue.join"),
	IN("/multiprocessing/queues.py", "*_feed", WORK, NULL),
	IN("/multiprocessing/synchronize.py", "Condition.wait", NAME, "Condition.wait"),
	IN("/multiprocessing/synchronize.py", "Event.wait", NAME, "Event.wait"),
	IN("/multiprocessing/managers.py", "Server.serve_client", WORK, NULL),
	IN("/multiprocessing/resource_tracker.py", "main", WORK, NULL),
	IN("/multiprocessing/util.py", "_exit_function", LINGER, AMID_EXIT),
	{ .file = "/multiprocessing/process.py",
	  .pattern = "BaseProcess._bootstrap",
	  .role = LANDMARK_POOL,
	  .is_forked = true },

	IN("/subprocess.py", "Popen._wait", RESULT, "Popen.wait"),
	{ .file = "/subprocess.py",
	  .pattern = "Popen._communicate",
	  .role = LANDMARK_ERRAND,
	  .purpose = "a child's output" },
	ERRAND("SocketIO.readinto", NULL),

	DISPATCH("Handle._run", "asyncio"),
	IN("/asyncio/unix_events.py", "*ChildWatcher._do_waitpid", WORK, NULL),

	/* These pools park their threads on a bare lock. */
	WORKER("/trio/_core/_thread_cache.py", "WorkerThread._work"),
	IN("/gevent/_threading.py", "Queue.get", WORK, "Queue.get"),
	{ 0 },
};

const struct landmark python_native_landmarks[] = {
	EXITS("Py_FinalizeEx"),
	EXITS("Py_Finalize"),
	{ 0 },
};

bool python_is_at(const struct location *location, const char *file, const char *function)
{
	if (function && strcmp(location->function, function) != 0)
		return false;

	size_t length = strlen(location->file);

	return length >= strlen(file) && strcmp(location->file + length - strlen(file), file) == 0;
}

static bool is_standard_library(const char *file)
{
	const char *folder = strstr(file, "/lib/python") ?: strstr(file, "/lib64/python");

	return strncmp(file, "<frozen ", 8) == 0 || (folder && !strstr(folder, "-packages/"));
}

/* The standard library's C modules are as much the interpreter as those that are built in. */
static bool is_interpreter(const struct module *module)
{
	const char *name = module_file_name(module);

	return (name[0] == 'l' && strncmp(name, "libpython", 9) == 0) ||
	       (name[0] == 'p' && fnmatch("python[0-9]*", name, 0) == 0) ||
	       (strstr(name, ".cpython-") && strstr(module_path(module), "/lib-dynload/"));
}

enum frame_role python_role(const struct frame *frame, const struct location *location)
{
	if (location && location->language)
		return !location->file || is_standard_library(location->file) ? FRAME_LIBRARY
									      : FRAME_OWN;
	return is_interpreter(frame->module) ? FRAME_MACHINERY : FRAME_UNCLAIMED;
}
