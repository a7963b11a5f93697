/* The policy on capturing. */
#include "inspect/capture.h"

#include "base/duration.h"
#include "base/names.h"

/* A pause for all must not grow with a coroutine's stack that lies in a large heap. */
#define STACK_COPY_TOGETHER (8U << 20)

const char *const stop_policy_names[] = { "auto", "all", "never", NULL };

/* The kernel restarts these after a stop, with what is left of any timeout. */
static const char *const resuming_calls[] = {
	"futex",
	"futex_time64",
	"futex_waitv",
	"poll",
	"ppoll",
	"ppoll_time64",
	"select",
	"_newselect",
	"pselect6",
	"pselect6_time64",
	"nanosleep",
	"clock_nanosleep",
	"clock_nanosleep_time64",
	"restart_syscall",
	"pause",
	"rt_sigsuspend",
	"wait4",
	"waitid",
	"waitpid",
	"flock",
	NULL,
};

bool stop_is_harmless(struct target *t, const struct thread_snapshot *thread)
{
	if (thread->state != THREAD_SLEEPING || !thread->call.active)
		return thread->state == THREAD_STOPPED;

	const char *call = arch_call_name(t->info.arch, thread->call.number);
	struct descriptor descriptor;

	if (!call || strcmp(call, "read") != 0)
		return names_find(resuming_calls, call) >= 0;
	if (!target_descriptor(t, (int)thread->call.arguments[0], &descriptor))
		return false;
	free(descriptor.name);
	return descriptor.kind == DESCRIPTOR_PIPE;
}

void capture_in_way(struct target *t, const struct look_options *options, enum capture_way way,
		    size_t stack_limit, const struct thread_set *threads)
{
	struct capture_request request = { .way = way,
					   .stack_limit = stack_limit,
					   .frames_only = stack_limit == STACK_COPY_USUAL,
					   .deadline = options->deadline };

	target_capture(t, &request, threads->items, threads->count);
}

void capture_together(struct target *t, const struct look_options *options,
		      const struct thread_set *threads, struct snapshot_list *latecomers)
{
	struct capture_request request = {
		.way = CAPTURE_STOP,
		.stack_limit = STACK_COPY_TOGETHER,
		.deadline = options->deadline,
		.together = true,
		.latecomers = latecomers,
	};

	target_capture(t, &request, threads->items, threads->count);
}

static void keep_uncaptured(struct thread_set *threads)
{
	size_t kept = 0;

	vector_each(thread, threads)
		if (!(*thread)->gone && (*thread)->state == THREAD_RUNNING &&
		    (*thread)->source == SOURCE_NONE)
			threads->items[kept++] = *thread;
	threads->count = kept;
}

/* Most busy threads soon sleep, and can then be read without a stop. */
static void look_again(struct target *t, const struct look_options *options,
		       struct thread_set *running, int times)
{
	for (int i = 0; i < times && running->count && !deadline_passed(options->deadline); i++) {
		if (i > 0)
			clock_sleep_until(clock_now() + 50 * NS_PER_US);
		capture_in_way(t, options, CAPTURE_PEEK, STACK_COPY_USUAL, running);
		keep_uncaptured(running);
	}
}

static void sample(struct target *t, const struct look_options *options, struct thread_set *running)
{
	struct capture_request request = {
		.way = CAPTURE_SAMPLE,
		.stack_limit = STACK_COPY_USUAL,
		.deadline = MIN(options->deadline, clock_now() + 250 * NS_PER_MS),
	};

	if (!deadline_passed(options->deadline))
		target_capture(t, &request, running->items, running->count);
	keep_uncaptured(running);
}

void capture_running(struct target *t, const struct look_options *options,
		     const struct thread_set *threads)
{
	enum { ROUNDS = 3, LOOKS_BEFORE = 2, LOOKS_AFTER = 6 };
	SCOPED(vector_drop) struct thread_set running = { 0 };

	if (!target_is_live(t) || options->running == RUNNING_LEAVE)
		return;
	vector_each(thread, threads)
		if ((*thread)->source == SOURCE_NONE)
			vector_push(&running, *thread);
	keep_uncaptured(&running);
	if (options->running == RUNNING_GENTLY) {
		look_again(t, options, &running, LOOKS_BEFORE);
		for (int round = 0; round < ROUNDS; round++) {
			sample(t, options, &running);
			look_again(t, options, &running, LOOKS_AFTER);
		}
	}
	/* Not while sampling: a stop at each tick could keep a timeout from ever ending.
	 */
	vector_each(thread, threads)
		if (options->running == RUNNING_GENTLY && (*thread)->is_call_hidden &&
		    (*thread)->source == SOURCE_NONE)
			vector_push(&running, *thread);
	if (options->stop != STOP_NEVER)
		capture_in_way(t, options, CAPTURE_STOP, STACK_COPY_USUAL, &running);
}
