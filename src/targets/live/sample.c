/* One perf sample of each running thread. */
#include "targets/live/sample.h"

#include "base/duration.h"
#include "targets/perf/event.h"
#include "targets/tenancy.h"
#include "targets/live/proc_file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>

#define BATCH_MAX 128
#define PERIOD_NS (50 * NS_PER_US)
#define PATIENCE_MAX_NS (250 * NS_PER_MS)
#define SLEEP_CHECK_MS 1

/* The threads that are armed at one time. */
struct batch {
	const struct arch *arch;
	struct armed {
		struct thread_snapshot *thread;
		struct perf_event event;
	} armed[BATCH_MAX];
	size_t count;
	struct perf_buffer buffer;
};

/* Arms threads until the batch or the locked memory is full. Gives how many it dealt with. */
static size_t arm(struct batch *batch, size_t stack_size, struct thread_snapshot *const *threads,
		  size_t count)
{
	size_t next = 0;

	for (; next < count && batch->count < BATCH_MAX; next++) {
		struct armed *armed = &batch->armed[batch->count];
		struct perf_event_request request = {
			.tid = threads[next]->tid,
			.arch = batch->arch,
			.period_ns = PERIOD_NS,
			.stack_size = stack_size,
			.capacity = 1,
		};
		int failure = perf_event_start(&request, &armed->event);

		if (failure == 0) {
			armed->thread = threads[next];
			batch->count++;
		} else if (failure != ESRCH) {
			/* If not even one can be armed, neither can the rest. */
			return batch->count ? next : count;
		}
	}
	return next;
}

static bool take_sample(struct batch *batch, struct armed *armed)
{
	struct cursor records = perf_event_drain(&armed->event, &batch->buffer);
	const struct perf_event_attr *attr = &armed->event.attr;
	struct perf_record record;
	struct perf_sample sample;

	while (perf_record_next(&records, &record))
		if (record.type == PERF_RECORD_SAMPLE &&
		    perf_sample_parse(attr, record.body, &sample) &&
		    perf_sample_snapshot(attr, &sample, batch->arch, armed->thread))
			return true;
	return false;
}

static bool is_runnable(pid_t tid)
{
	struct proc_stat stat;

	return proc_stat_read(AT_FDCWD, tid, &stat) && stat.state == THREAD_RUNNING;
}

/* Waits a moment, then disarms the threads that have answered or never will. */
static void collect(struct batch *batch, bool last_chance)
{
	struct pollfd fds[BATCH_MAX];

	for (size_t i = 0; i < batch->count; i++)
		fds[i] = (struct pollfd){ .fd = batch->armed[i].event.fd, .events = POLLIN };

	bool quiet = poll(fds, batch->count, last_chance ? 0 : SLEEP_CHECK_MS) == 0;

	for (size_t i = batch->count; i-- > 0;) {
		struct armed *armed = &batch->armed[i];

		if (take_sample(batch, armed) || last_chance || (fds[i].revents & POLLHUP) ||
		    (quiet && !is_runnable(armed->thread->tid))) {
			perf_event_close(&armed->event);
			*armed = batch->armed[--batch->count];
		}
	}
}

void process_sample_threads(struct target *t, const struct capture_request *request,
			    struct thread_snapshot *const *threads, size_t count)
{
	struct batch batch = { .arch = t->info.arch };
	uint64_t now = clock_now();
	uint64_t patience = MIN(MAX(request->deadline, now) - now, PATIENCE_MAX_NS);

	for (size_t done = 0; done < count && patience && !interrupted;) {
		done += arm(&batch, request->stack_limit, threads + done, count - done);
		/* Arming can be slow, and what was mapped before it says little of the sample. */
		if (batch.count)
			tenancies_check_all(t);

		uint64_t deadline = clock_now() + patience;

		while (batch.count)
			collect(&batch, deadline_passed(deadline));
	}
	vector_free(&batch.buffer);
}
