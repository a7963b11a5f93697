/* Sharing the capture of many sleeping threads among the CPUs. */
#include "targets/live/process.h"

#include "base/duration.h"
#include "base/helper.h"

#include <sched.h>
#include <stdatomic.h>
#include <sys/resource.h>

#define THREADS_PER_WORKER 48
#define WORKERS_MAX 8
#define DESCRIPTORS_AMPLE 64

struct shared_work {
	struct process *process;
	const struct capture_request *request;
	struct stack_extent extent;
	struct thread_snapshot *const *threads;
	size_t count, batch;
	atomic_size_t next;
};

/* glibc's block would be most of a shallow thread's copy. A walk that needs it can read it. */
static size_t bytes_to_spare(struct process *process, const struct capture_request *request,
			     size_t count)
{
	bool is_worthwhile = request->frames_only && count >= THREADS_PER_WORKER;

	return is_worthwhile && address_space_find_image(process->target.space, "libc.so.6")
		       ? process->target.info.arch->glibc_thread_block
		       : 0;
}

/* A batch keeps each thread's files open. A descriptor's number tells how many were in use. */
static size_t batch_size(const struct process *process, size_t count)
{
	struct rlimit limit;
	bool has_room = count > 1 && getrlimit(RLIMIT_NOFILE, &limit) == 0 &&
			limit.rlim_cur > (rlim_t)process->tasks + DESCRIPTORS_AMPLE;

	return has_room ? PEEK_BATCH : 1;
}

static void peek_share(struct shared_work *work)
{
	for (size_t first; (first = atomic_fetch_add(&work->next, work->batch)) < work->count;) {
		if (first > 0 && deadline_passed(work->request->deadline))
			return;
		process_peek_batch(work->process, work->threads + first,
				   MIN(work->batch, work->count - first), work->extent);
	}
}

static void *worker_main(void *context)
{
	struct shared_work *work = context;

	/* With a descriptor table of its own, its opens don't contend with the others'. */
	unshare(CLONE_FILES);
	peek_share(work);
	return NULL;
}

static void warn_of_hidden_calls(struct process *process, struct thread_snapshot *const *threads,
				 size_t count)
{
	for (size_t i = 0; i < count; i++) {
		if (!threads[i]->is_call_hidden)
			continue;
		warnings_add(
			process->target.warnings, WARNING_HIDDEN_CALLS,
			"%s, so a sleeping thread of process %d has a stack only if it is stopped",
			process->memory < 0 ? "sonde lacks CAP_DAC_READ_SEARCH"
					    : "/proc/PID/syscall can't be read here",
			process->target.info.pid);
		return;
	}
}

void process_peek_threads(struct process *process, const struct capture_request *request,
			  struct thread_snapshot *const *threads, size_t count)
{
	struct stack_extent extent = { request->stack_limit,
				       bytes_to_spare(process, request, count) };
	struct shared_work work = { process, request, extent,
				    threads, count,   batch_size(process, count),
				    0 };
	size_t wanted = MIN(count / THREADS_PER_WORKER, WORKERS_MAX), started = 0;
	pthread_t workers[WORKERS_MAX];

	wanted = wanted > 1 ? MIN(wanted, helper_cpu_count()) : 1;
	while (started + 1 < wanted && helper_start(&workers[started], worker_main, &work))
		started++;
	peek_share(&work);
	while (started > 0)
		pthread_join(workers[--started], NULL);
	warn_of_hidden_calls(process, threads, count);
}
