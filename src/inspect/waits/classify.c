/* The rules, from the call that waits outwards. A later one overrides those before it. */
#include "inspect/waits/classify.h"

static bool has_owner(const struct wait *wait)
{
	return wait_owner(wait).number || wait->owner_fate != OWNER_PRESENT;
}

/* A server's main function has to wait for something, and a latch or an exit is the usual choice.
 */
static bool is_keeping_server_alive(const struct wait_site *site, bool (*serves)(void *),
				    void *context)
{
	bool lingers = site->context && site->context->role == LANDMARK_LINGER;

	return (lingers || (site->is_main && !site->context)) && serves && serves(context);
}

static void apply_call(const struct wait_site *site, struct wait *wait, bool (*serves)(void *),
		       void *context)
{
	const struct landmark *call = site->call;

	/* On its way to another wait, a task may be held up by a lock or by its runtime. */
	if (wait->is_classified || (wait_is_lock(wait) && has_owner(wait)))
		return;
	if (site->is_producer && wait->idle && wait_kinds[wait->kind].is_in_memory &&
	    !(call && call->role != LANDMARK_NAME))
		wait->idle = false;
	if (!call)
		return;
	wait->what = wait->what ?: call->what;
	if (call->role == LANDMARK_WORK)
		wait->idle = wait->access != ACCESS_WRITE || wait->kind == WAIT_RWLOCK;
	if (call->role == LANDMARK_RESULT)
		wait->idle = false;
	/* With a timeout, a latch is how a loop pauses until it is told to stop. */
	if (call->role == LANDMARK_LATCH)
		wait->idle = wait->timed || is_keeping_server_alive(site, serves, context);
	wait->is_for_result = !wait->idle && call->role != LANDMARK_NAME;
}

/* A job may be a server's whole loop, which is no more held up than it would be on its own thread.
 */
static bool is_serving(const struct wait *wait)
{
	return wait->kind == WAIT_ACCEPT || wait->kind == WAIT_POLL || wait->kind == WAIT_SOCKET;
}

static void apply_context(const struct wait_site *site, struct wait *wait, bool (*serves)(void *),
			  void *context)
{
	const struct landmark *landmark = site->context;

	if (!landmark ||
	    (landmark->role == LANDMARK_JOB && wait->idle &&
	     (is_serving(wait) || wait->is_classified)) ||
	    (landmark->role == LANDMARK_LINGER && is_keeping_server_alive(site, serves, context)))
		return;
	wait->is_for_result |= wait->idle;
	wait->idle = false;
	wait->amid = landmark->what;
}

static void apply_errand(const struct landmark *errand, struct wait *wait)
{
	if (!errand ||
	    !(wait->kind == WAIT_POLL || wait->kind == WAIT_SOCKET || wait->kind == WAIT_SEMAPHORE))
		return;
	/* A library call with no known purpose counts as a plain read of that socket.
	 */
	if (!errand->purpose && wait->kind == WAIT_SOCKET)
		return;
	wait->idle = false;
	wait->purpose = errand->purpose;
	if (errand->polls_again && wait->timed && wait->kind != WAIT_SEMAPHORE) {
		wait->timed = false;
		wait->timeout_ns = 0;
		wait->is_retried = true;
	}
}

void wait_classify(const struct wait_site *site, struct wait *wait, bool (*serves)(void *context),
		   void *context)
{
	if (wait->kind == WAIT_NONE)
		return;
	apply_errand(site->errand, wait);
	apply_call(site, wait, serves, context);
	apply_context(site, wait, serves, context);
	if (site->loop && (site->is_callback || wait->kind != WAIT_POLL)) {
		wait->is_for_result |= wait->idle;
		wait->idle = false;
		wait->stalled_loop = site->loop->library;
	}
}
