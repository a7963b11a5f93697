/* Reading a stack for the function that waits and for the event loop above it. */
#include "inspect/waits/site.h"

#include "base/names.h"
#include "inspect/waits/classify.h"
#include "inspect/waits/decode.h"

/* The most frames between a system call and the function that names the wait. */
#define WAIT_DEPTH_MAX 6
/* The most of no runtime's between a system call and the errand or call that it serves. */
#define ERRAND_DEPTH_MAX 12
/* Past this, an event loop is not looked for. */
#define LOOP_DEPTH_MAX 512

static bool names_a_wait(const struct landmark *landmark)
{
	return landmark && landmark->role <= LANDMARK_PARK;
}

static bool names_a_loop(const struct landmark *landmark)
{
	return landmark && (landmark->role == LANDMARK_LOOP || landmark->role == LANDMARK_DISPATCH);
}

/* Whether a function that is called under a loop may be part of the loop's own polling. */
static bool may_poll_for(const struct landmark *loop, const char *function)
{
	static const char *const pollers[] = { "poll", "select", "syscall" };

	if (!function || strncmp(function, loop->prefix, strlen(loop->prefix)) == 0)
		return true;
	for (size_t i = 0; i < ARRAY_SIZE(pollers); i++)
		if (strcasestr(function, pollers[i]))
			return true;
	return false;
}

static bool is_vdso(const struct frame *frame)
{
	return strstr(module_file_name(frame->module), "[vdso");
}

static bool is_in_callback(const struct trace *trace, size_t depth, const struct landmark *loop)
{
	if (loop->role == LANDMARK_DISPATCH)
		return true;
	for (const struct frame *frame = trace->frames.items; frame < trace->frames.items + depth;
	     frame++) {
		const struct location *function = location_outermost(frame->location);

		if (libc_flavour(frame->module) || is_vdso(frame))
			continue;
		if (frame->module != trace->frames.items[depth].module ||
		    !may_poll_for(loop, function ? function->function : NULL))
			return true;
	}
	return false;
}

static void find_waiting_function(struct landmarks *landmarks, const struct trace *trace,
				  struct wait_site *site)
{
	size_t first = is_vdso(&trace->frames.items[0]);

	for (size_t i = first; i < MIN(trace->frames.count, first + WAIT_DEPTH_MAX); i++) {
		const struct frame *frame = &trace->frames.items[i];
		const struct landmark *landmark = landmark_at(landmarks, frame);

		if (i == first)
			site->libc = libc_flavour(frame->module);
		/* Beyond a signal handler, or outside the libc that waits, lies other business. */
		if (frame->is_signal ||
		    (site->libc && !site->is_gateway && !libc_flavour(frame->module)))
			return;
		if (landmark && landmark->role == LANDMARK_GATEWAY)
			site->is_gateway = true;
		if (names_a_wait(landmark)) {
			site->function = landmark;
			return;
		}
	}
}

static bool is_between(const struct landmark *landmark, enum landmark_role first,
		       enum landmark_role last)
{
	return landmark && landmark->role >= first && landmark->role <= last;
}

/* A queue's two ends often wait in the same way, and only their names differ. */
static bool is_producer(const char *function)
{
	static const char *const names[] = { "*[:._]push",
					     "*[:._]push[(_<]*",
					     "*[:._]put",
					     "*[:._]put[(_<]*",
					     "*[:._]enqueue*",
					     "push",
					     "put",
					     "enqueue*",
					     NULL };

	return matches_any(function, names);
}

/* How far a stack has been read, from the inside. */
struct reading {
	struct wait_site *site;
	size_t native_frames;
	bool is_past_call;    /* whatever comes now did not ask for this wait */
	bool is_past_context; /* a loop of its own lies between */
};

static void read_call(struct reading *reading, const struct frame *frame,
		      const struct location *location, const struct landmark *landmark)
{
	static const struct landmark job = JOB("");
	struct wait_site *site = reading->site;
	enum frame_role role = frame_role(frame, location, NULL);
	const char *function = location ? location->function : NULL;

	if (landmark && landmark->runs_jobs && reading->is_past_call)
		landmark = &job;
	if (reading->native_frames <= ERRAND_DEPTH_MAX && !site->errand &&
	    is_between(landmark, LANDMARK_ERRAND, LANDMARK_ERRAND))
		site->errand = landmark;
	if (!reading->is_past_call && is_between(landmark, LANDMARK_RESULT, LANDMARK_NAME) &&
	    (landmark->role != LANDMARK_NAME || !site->call || site->call->role == LANDMARK_NAME))
		site->call = landmark;
	if (!reading->is_past_call && is_between(landmark, LANDMARK_SECTION, LANDMARK_SECTION))
		site->libc_lock = landmark->what;
	if (!reading->is_past_call && reading->native_frames <= WAIT_DEPTH_MAX &&
	    (role == FRAME_UNCLAIMED || role == FRAME_OWN))
		site->is_producer |= is_producer(function);
	if (!site->context && !reading->is_past_context &&
	    is_between(landmark, LANDMARK_JOB, LANDMARK_LINGER))
		site->context = landmark;
	reading->is_past_context |= is_between(landmark, LANDMARK_POOL, LANDMARK_POOL);
	reading->is_past_call |= role == FRAME_OWN || frame->is_signal || names_a_loop(landmark) ||
				 is_between(landmark, LANDMARK_JOB, LANDMARK_POOL) ||
				 reading->native_frames > ERRAND_DEPTH_MAX;
	if (role == FRAME_OWN || (role == FRAME_UNCLAIMED && !site->is_main))
		site->is_main = matches_any(
			function, (const char *const[]){ "main", "*.main", "<module>", NULL });
}

static void read_callers(struct landmarks *landmarks, const struct trace *trace,
			 struct wait_site *site)
{
	struct reading reading = { .site = site };

	for (size_t i = 0; i < MIN(trace->frames.count, LOOP_DEPTH_MAX); i++) {
		const struct frame *frame = &trace->frames.items[i];
		const struct location *location = frame->location;
		enum frame_role role = frame_role(frame, location, NULL);

		reading.native_frames += role == FRAME_UNCLAIMED || role == FRAME_OWN;
		do
			read_call(&reading, frame, location,
				  landmark_of_call(landmarks, frame, location));
		while (location && (location = location->caller));
	}
}

/* A callback that runs a loop of its own holds up the loop that called it. */
static void find_loop(struct landmarks *landmarks, const struct trace *trace,
		      struct wait_site *site)
{
	for (size_t i = 0; i < MIN(trace->frames.count, LOOP_DEPTH_MAX) && !site->is_callback;
	     i++) {
		const struct frame *frame = &trace->frames.items[i];
		const struct landmark *landmark =
			libc_flavour(frame->module) ? NULL : landmark_at(landmarks, frame);

		if (!names_a_loop(landmark))
			continue;
		if (!site->loop) {
			site->loop = landmark;
			site->is_callback = is_in_callback(trace, i, landmark);
		} else if (landmark->role == LANDMARK_DISPATCH ||
			   (landmark == site->loop && !strchr(landmark->pattern, '*'))) {
			site->loop = landmark;
			site->is_callback = true;
		}
	}
}

uint64_t wait_site_key(const struct trace *trace)
{
	uint64_t key = 0;

	for (size_t i = 0; i < MIN(trace->frames.count, LOOP_DEPTH_MAX); i++) {
		const struct frame *frame = &trace->frames.items[i];

		key = (key ^ frame->pc) * UINT64_C(0x9e3779b97f4a7c15) + (uintptr_t)frame->location;
		key ^= key >> 29;
	}
	return key;
}

/* The frames that this process has entered itself, rather than been given by a fork. */
static size_t count_since_fork(struct landmarks *landmarks, const struct trace *trace)
{
	for (size_t i = 0; i < MIN(trace->frames.count, LOOP_DEPTH_MAX); i++) {
		const struct frame *frame = &trace->frames.items[i];
		const struct landmark *landmark =
			runtime_of(frame->location) ? landmark_at(landmarks, frame) : NULL;

		if (landmark && landmark->is_forked)
			return i + 1;
	}
	return trace->frames.count;
}

struct wait_site wait_site_read(struct landmarks *landmarks, const struct trace *trace)
{
	struct wait_site site = { 0 };
	struct trace own = *trace;

	own.frames.count = count_since_fork(landmarks, trace);
	if (own.frames.count)
		find_waiting_function(landmarks, &own, &site);
	read_callers(landmarks, &own, &site);
	find_loop(landmarks, &own, &site);
	return site;
}

struct wait wait_from_trace(const struct trace *trace)
{
	struct trace user = *trace;
	const struct landmark *function = NULL;

	for (; user.frames.count && !user.frames.items->module; user.frames.items++) {
		const struct landmark *landmark = landmark_at(NULL, user.frames.items);

		if (!function && names_a_wait(landmark))
			function = landmark;
		user.frames.count--;
	}
	struct wait_site site = wait_site_read(NULL, &user);

	/* Of `read`, only the kernel's frames tell what is being read. */
	if (site.function && (!function || site.function->kind != WAIT_OTHER))
		function = site.function;
	struct wait wait = { .kind = function ? function->kind : WAIT_OTHER };

	wait.idle =
		wait_kinds[wait.kind].is_for_work || (function && function->role == LANDMARK_PARK);
	wait_classify(&site, &wait, NULL, NULL);
	return wait;
}
