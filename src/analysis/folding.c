/* Finding the frames and the threads that say nothing of the program. */
#include "analysis/folding.h"

static bool is_machinery_call(const struct frame *frame, const struct location *call)
{
	const struct runtime *runtime = NULL;
	enum frame_role role = frame_role(frame, call, &runtime);
	bool is_wrapper = role == FRAME_GLUE && runtime_of(call);

	return (role == FRAME_PLUMBING || role == FRAME_MACHINERY || is_wrapper) && runtime->title;
}

static bool is_machinery(const struct frame *frame)
{
	const struct location *call = frame->location;

	if (frame->is_signal || frame->guessed || location_is_interpreted(call))
		return false;
	if (libc_flavour(frame->module))
		return true;
	/* A compiled language may have inlined the program's code into its own. */
	while (runtime_of(call) && call->caller && is_machinery_call(frame, call))
		call = call->caller;
	return is_machinery_call(frame, call);
}

static const char *title_at(const struct frame *frame)
{
	const struct runtime *runtime = runtime_of(frame->location);

	return runtime ? runtime->title : NULL;
}

static bool rests(const struct wait *wait)
{
	return wait->idle || wait->kind == WAIT_JOIN;
}

/* If the program did not ask for the wait, as in a collection, the runtime's frames explain it. */
static bool asked_for_wait(const struct frame *frame, const struct wait *wait)
{
	const struct landmark *landmark =
		landmark_named(frame->location->language, frame->location->function);

	return wait->kind == WAIT_MONITOR ||
	       (rests(wait) && landmark && landmark->role == LANDMARK_REQUEST);
}

struct frame_span task_telling_frames(const struct task *task)
{
	const struct frame *frames = task->trace->frames.items;
	size_t count = task->trace->frames.count, first = 0, end = count;
	struct frame_span span = { 0, count, NULL };

	while (first < count && is_machinery(&frames[first]))
		first++;
	while (end > first && is_machinery(&frames[end - 1]))
		end--;
	/* The wait of a task that is no thread has been read from its runtime, and says it all. */
	if (first < count && title_at(&frames[first]) &&
	    (task->thread ? asked_for_wait(&frames[first], &task->wait)
			  : task->wait.kind != WAIT_NONE)) {
		span.first = first;
		span.title = title_at(&frames[first]);
	}
	if (first < count && title_at(&frames[end - 1]) && task->trace->end == END_OUTERMOST) {
		span.end = end;
		span.title = title_at(&frames[end - 1]);
	}
	return span;
}

const char *task_keeper(const struct task *task)
{
	if (task->trace->end != END_OUTERMOST || !rests(&task->wait))
		return NULL;
	runtimes_each(runtime)
		if (runtime->is_housekeeping && runtime->is_housekeeping(task->trace))
			return runtime->title;
	return NULL;
}
