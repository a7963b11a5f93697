/* Reading a stack for the function that waits and for the event loop above it. */
#include "inspect/waits/site.h"

#include "inspect/waits/decode.h"

/* The most frames between a system call and the function that names the wait. */
#define WAIT_DEPTH_MAX 6
/* The most between a system call and the errand that it serves. */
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

static const struct landmark *find_errand(struct landmarks *landmarks, const struct trace *trace)
{
	for (size_t i = 0; i < MIN(trace->frames.count, ERRAND_DEPTH_MAX); i++) {
		const struct landmark *landmark = landmark_at(landmarks, &trace->frames.items[i]);

		if (landmark && landmark->role == LANDMARK_ERRAND)
			return landmark;
	}
	return NULL;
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

struct wait_site wait_site_read(struct landmarks *landmarks, const struct trace *trace)
{
	struct wait_site site = { .errand = find_errand(landmarks, trace) };

	if (trace->frames.count)
		find_waiting_function(landmarks, trace, &site);
	for (size_t i = 0; i < MIN(trace->frames.count, LOOP_DEPTH_MAX) && !site.loop; i++) {
		const struct frame *frame = &trace->frames.items[i];
		const struct landmark *landmark =
			libc_flavour(frame->module) ? NULL : landmark_at(landmarks, frame);

		if (names_a_loop(landmark)) {
			site.loop = landmark;
			site.is_callback = is_in_callback(trace, i, landmark);
		}
	}
	return site;
}

void wait_site_apply(const struct wait_site *site, struct wait *wait)
{
	if (site->errand && (wait->kind == WAIT_POLL || wait->kind == WAIT_SOCKET ||
			     wait->kind == WAIT_SEMAPHORE)) {
		wait->idle = false;
		wait->purpose = site->errand->purpose;
	}
	if (site->loop && wait->kind != WAIT_NONE &&
	    (site->is_callback || wait->kind != WAIT_POLL)) {
		wait->idle = false;
		wait->stalled_loop = site->loop->library;
	}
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
	wait_site_apply(&site, &wait);
	return wait;
}
