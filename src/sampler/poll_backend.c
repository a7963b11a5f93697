/*
 * Finding the threads that ran by the process's CPU clock, which is the sum of theirs. If it has
 * risen by just what the active threads used, no other has run.
 */
#include "sampler/backend.h"

#include "base/duration.h"

/* The clock lags a running thread by a few milliseconds, so one that wakes often stays active. */
#define RECENT_NS NS_PER_S
/* Reading this many threads costs about as much as a search that goes wrong now and then. */
#define FEW_RESTING 16
#define UNCLEAR_TICKS_MAX 5

static void poll_wait(UNUSED struct sampling *sampling, uint64_t instant)
{
	clock_sleep_until(instant);
}

static void read_active(struct sampled_process *process)
{
	vector_each(thread, &process->active)
		sampled_thread_read_counters(*thread);
}

/* 0 once the process is gone. */
static uint64_t read_clock(const struct sampled_process *process)
{
	struct timespec time = { 0 };
	clockid_t clock;

	if (clock_getcpuclockid(process->pid, &clock) == 0)
		clock_gettime(clock, &time);
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
}

/* Reads resting threads, those that ran last first, until they account for that much CPU time. */
static bool search(struct sampled_process *process, uint64_t cpu_ns)
{
	struct thread_list *resting = &process->resting;
	size_t first = resting->count, kept;

	while (first > 0 && process->cpu_accounted < cpu_ns)
		sampled_thread_read_counters(resting->items[--first]);
	for (size_t i = kept = first; i < resting->count; i++) {
		struct sampled_thread *thread = resting->items[i];

		if (thread->has_run)
			vector_push(&process->active, thread);
		else
			resting->items[kept++] = thread;
	}
	resting->count = kept;
	return process->cpu_accounted >= cpu_ns;
}

static void poll_find_changed(struct sampled_process *process)
{
	read_active(process);
	if (process->resting.count <= FEW_RESTING) {
		search(process, UINT64_MAX);
		return;
	}

	uint64_t before = process->cpu_accounted, clock = read_clock(process);

	if (clock != before)
		read_active(process);
	/*
	 * An active thread may have run on between its reading and the clock's, which would hide a
	 * resting thread's brief run. That time stays unexplained, so a later tick will find it.
	 */
	if (before < clock && clock <= process->cpu_accounted &&
	    process->ticks_seen % UNCLEAR_TICKS_MAX)
		return;
	if (clock == before || search(process, clock > process->cpu_accounted ? clock : UINT64_MAX))
		return;
	/* What is left was used by threads that have ended, or that this tick has yet to list. */
	process->cpu_accounted = clock;
	process->accounted_at = process->sampling->now;
}

static bool poll_rest(struct sampled_thread *thread)
{
	if (thread->ran_at && thread->ran_at + RECENT_NS > thread->process->sampling->now)
		return false;
	vector_push(&thread->process->resting, thread);
	return true;
}

const struct backend_ops poll_backend = { poll_wait, poll_find_changed, poll_rest };
