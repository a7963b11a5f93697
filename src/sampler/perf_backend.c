/*
 * Finding the threads that ran by their tripwires. One is the first page of a perf event, where the
 * kernel changes a word whenever it schedules the thread, so a tick needs no system call for it.
 */
#include "sampler/backend.h"
#include "sampler/perf_watch.h"

#include "base/file.h"

#include <linux/capability.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>

/* Each is a mapping, of which a process may usually have 65,530. */
#define TRIPWIRES_MAX 50000
#define BYTES_LEFT_FOR_RINGS (4U << 20)

size_t tripwires_allowed(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct rlimit limit = { 0 };

	syscall(SYS_capget, &header, held);
	if (held[0].effective & CAP_TO_MASK(CAP_IPC_LOCK))
		return TRIPWIRES_MAX;
	getrlimit(RLIMIT_MEMLOCK, &limit);
	limit.rlim_cur -= MIN(limit.rlim_cur / 2, BYTES_LEFT_FOR_RINGS);
	return MIN(limit.rlim_cur / (size_t)getpagesize(), TRIPWIRES_MAX);
}

static uint32_t read_word(const struct perf_event_mmap_page *page)
{
	return __atomic_load_n(&page->lock, __ATOMIC_ACQUIRE);
}

void tripwire_open(struct sampled_thread *thread)
{
	struct sampling *sampling = thread->process->sampling;
	struct perf_event_attr attr = { .size = sizeof(attr),
					.type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.exclude_kernel = 1,
					.exclude_hv = 1 };

	if (!sampling->tripwires_left || thread->perf_refused)
		return;

	SCOPED(fd_drop)
	int fd = (int)syscall(SYS_perf_event_open, &attr, sampled_thread_id(thread), -1, -1,
			      PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return;

	void *page = mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED) {
		sampling->tripwires_left = 0;
		return;
	}
	sampling->tripwires_left--;
	thread->tripwire = (struct tripwire){ page, read_word(page), thread };
}

void tripwire_close(struct sampled_thread *thread)
{
	if (thread->tripwire.page) {
		munmap(TAKE(thread->tripwire.page), (size_t)getpagesize());
		thread->process->sampling->tripwires_left++;
	}
}

static void perf_find_changed(struct sampled_process *process)
{
	size_t kept = 0;

	vector_each(wire, &process->wired) {
		if (read_word(wire->page) == wire->word)
			process->wired.items[kept++] = *wire;
		else
			vector_push(&process->active, wire->thread);
	}
	process->wired.count = kept;
	/* Before the counters, so that whatever they miss trips the wire. */
	vector_each(thread, &process->active)
		if ((*thread)->tripwire.page)
			(*thread)->tripwire.word = read_word((*thread)->tripwire.page);
	poll_backend.find_changed(process);
}

static bool perf_rest(struct sampled_thread *thread)
{
	if (thread->watch && !perf_watch_is_resting(thread))
		return false;
	if (!thread->tripwire.page) {
		/* Many a new thread ends before a tripwire would have paid for itself. */
		if (!thread->has_run)
			tripwire_open(thread);
		return !thread->tripwire.page && poll_backend.rest(thread);
	}
	vector_push(&thread->process->wired, thread->tripwire);
	sampled_thread_close_counters(thread);
	return true;
}

const struct backend_ops perf_backend = { perf_watches_wait, perf_find_changed, perf_rest };
