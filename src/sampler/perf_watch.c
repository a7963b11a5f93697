/* The perf back end's events: sharing out rings, and turning their records into stacks and times.
 */
#include "sampler/perf_watch.h"

#include "base/duration.h"
#include "inspect/swaps.h"
#include "targets/tenancy.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

#define SAMPLES_PER_RING 4
#define SMALLEST_STACK (8192 - 512)
#define RESTING_NS (200 * NS_PER_MS)

/* Shares of all CPU time, in percent, above which unsampled time in the kernel earns a warning. */
#define KERNEL_WARNING_PERCENT 20

/* The first threads get the most of each stack. These fill rings of a power of two exactly. */
static const struct tier {
	size_t watches, stack_size;
} tiers[] = {
	{ 8, PERF_STACK_MAX },
	{ 24, 32768 - 512 },
	{ 56, 16384 - 512 },
	{ SIZE_MAX, SMALLEST_STACK },
};

struct perf_watches {
	struct sampling *sampling;
	/* The kernel's first event takes tens of milliseconds to open, unless this one is held. */
	struct perf_event probe;
	struct thread_list threads;
	VECTOR(struct pollfd) fds;
	bool full;
	struct perf_buffer buffer;
	struct look_thread sample;
	uint64_t lost, cpu_ns, kernel_ns;
};

/* Off the round number, which a program's own loop is likely to have. */
static uint64_t sample_period(const struct sampling *sampling)
{
	return sampling->interval_ns - sampling->interval_ns / 37;
}

struct error *perf_watches_new(struct sampling *sampling, struct perf_watches **out)
{
	struct perf_event_request request = {
		.arch = arch_host(),
		.period_ns = 3600 * NS_PER_S,
		.stack_size = 8,
		.capacity = 1,
	};
	struct perf_event probe;
	int failure = perf_event_start(&request, &probe);

	if (failure)
		return error_from_errno(failure, "opening a perf event");
	*out = xmalloc(sizeof(**out));
	**out = (struct perf_watches){ .sampling = sampling, .probe = probe };
	return NULL;
}

void perf_watches_free(struct perf_watches *watches)
{
	if (!watches)
		return;
	perf_event_close(&watches->probe);
	vector_free(&watches->threads);
	vector_free(&watches->fds);
	vector_free(&watches->buffer);
	look_thread_release(&watches->sample);
	free(watches);
}

static int start_event(const struct perf_watches *watches, const struct sampled_thread *thread,
		       struct perf_event *event)
{
	const struct tier *tier = tiers;

	while (watches->threads.count >= tier->watches)
		tier++;

	struct perf_event_request request = {
		.tid = sampled_thread_id(thread),
		.arch = thread->process->target->info.arch,
		/* The first sample comes early, for the sake of threads that end soon. */
		.period_ns = sample_period(watches->sampling) / 4,
		.stack_size = tier->stack_size,
		.capacity = SAMPLES_PER_RING,
		.follow = true,
	};
	int failure = perf_event_start(&request, event);

	if (failure == ENOMEM && request.stack_size > SMALLEST_STACK) {
		request.stack_size = SMALLEST_STACK;
		failure = perf_event_start(&request, event);
	}
	if (!failure && event->fd >= watches->sampling->descriptor_ceiling) {
		perf_event_close(event);
		return EMFILE;
	}
	return failure;
}

bool perf_watch_is_resting(const struct sampled_thread *thread)
{
	const struct perf_watch *watch = thread->watch;

	return watch->ledger.open.kind == SWITCH_ASLEEP && watch->ledger.open.seen &&
	       watch->heard_at + RESTING_NS < thread->process->sampling->now;
}

static void take_back_rings(struct perf_watches *watches)
{
	for (size_t i = watches->threads.count; i-- > 0;) {
		struct sampled_thread *thread = watches->threads.items[i];

		if (!thread->has_run && perf_watch_is_resting(thread)) {
			thread->ledger.seen = thread->watch->ledger.open.state;
			perf_watch_close(thread);
		}
	}
}

void perf_watch_open(struct sampled_thread *thread)
{
	struct sampling *sampling = thread->process->sampling;
	struct perf_watches *watches = sampling->watches;
	struct perf_event event;

	if (watches->full)
		take_back_rings(watches);

	int failure = watches->full ? ENOMEM : start_event(watches, thread, &event);

	if (failure == ENOMEM || failure == EMFILE) {
		watches->full = true;
	} else if (failure) {
		thread->perf_refused = true;
	} else {
		thread->watch = xmalloc(sizeof(*thread->watch));
		*thread->watch = (struct perf_watch){
			.event = event,
			.ledger = { .period_ns = sample_period(sampling),
				    .blind_in_kernel = event.attr.exclude_kernel },
			.opened_at = clock_now(),
			.heard_at = sampling->now,
		};
		vector_push(&watches->threads, thread);
		sampled_thread_read_counters(thread);
	}
}

void perf_watch_begin(struct perf_watch *watch, struct state seen)
{
	switch_ledger_begin(&watch->ledger, watch->opened_at, seen);
	/* /proc calls a thread running whether it has a CPU or waits for one. */
	if (!state_is_asleep(seen) && !perf_event_has_run(&watch->event))
		switch_ledger_switch(&watch->ledger, watch->opened_at, SWITCH_PREEMPTED);
	watch->begun = true;
}

void perf_watch_close(struct sampled_thread *thread)
{
	struct perf_watches *watches = thread->process->sampling->watches;
	SCOPED(memory_drop) struct perf_watch *watch = TAKE(thread->watch);

	if (!watch)
		return;
	thread_list_remove(&watches->threads, thread);
	watches->cpu_ns += watch->ledger.cpu_ns;
	watches->kernel_ns += watch->ledger.kernel_ns;
	watches->full = false;
	perf_event_close(&watch->event);
	switch_ledger_release(&watch->ledger);
}

/* The thread ran on while the frames beyond the copy were read, so they may have changed. */
static void doubt_frames_beyond(struct trace *trace, const struct stack_copy *stack)
{
	bool beyond = false;

	vector_each(frame, &trace->frames) {
		beyond |= frame->sp > stack->start + stack->size;
		frame->guessed |= beyond;
	}
}

static uint32_t sample_stack(struct sampled_thread *thread, const struct perf_sample *sample)
{
	struct sampled_process *process = thread->process;
	struct sampling *sampling = process->sampling;
	struct runtimes *runtimes = process->inspector->runtimes;
	struct thread_snapshot *snapshot = &sampling->watches->sample.snapshot;
	struct trace *trace = &sampling->watches->sample.trace;

	if (process->has_execed || !perf_sample_snapshot(&thread->watch->event.attr, sample,
							 process->target->info.arch, snapshot))
		return 0;
	snapshot->tid = sampled_thread_id(thread);
	snapshot->state = THREAD_RUNNING;
	snapshot->thread_pointer = thread->look.snapshot.thread_pointer;
	runtimes_begin(runtimes);

	SCOPED(swap_check_release)
	struct swap_check swaps = { .captured_at = process->target->readings };
	struct unwind_wants wants =
		unwinder_walk(runtimes->unwinder, snapshot, &sampling->options.unwind, trace);

	if (wants.mappings && process->refreshed_at != sampling->now) {
		sampled_process_refresh(process);
		runtimes_begin(runtimes);
		wants = unwinder_walk(runtimes->unwinder, snapshot, &sampling->options.unwind,
				      trace);
	}
	process->has_new_code |= swaps_doubt_frames(process->target, &swaps, snapshot, trace);
	if (wants.more_stack)
		doubt_frames_beyond(trace, &snapshot->stack);
	thread->runtime_name = runtimes_thread_name(runtimes, snapshot) ?: thread->runtime_name;
	process->sampling->has_stacks = true;
	return sampling->sink->stack(sampling->sink, trace, process->main_module);
}

static void take_sample(struct sampled_thread *thread, const struct perf_record *record)
{
	struct perf_watch *watch = thread->watch;
	struct perf_sample sample;

	if (!perf_sample_parse(&watch->event.attr, record->body, &sample))
		return;
	if (!watch->sampled)
		perf_event_set_period(&watch->event, watch->ledger.period_ns);
	watch->sampled = true;
	watch->heard_at = sample.time;
	switch_ledger_sample(&watch->ledger, sample.time, sample_stack(thread, &sample));
}

static void take_fork(const struct sampled_thread *thread, struct cursor body)
{
	struct sampling *sampling = thread->process->sampling;
	pid_t pid = (pid_t)cursor_u32(&body);

	if (sampling->options.children && pid > 0 && pid != thread->process->pid)
		vector_push(&sampling->forks, pid);
}

static void take_mapping(const struct sampled_thread *thread, struct cursor after_ids)
{
	uint64_t address = cursor_u64(&after_ids);
	struct cursor after_extent = cursor_at(after_ids, 2 * sizeof(uint64_t));
	const char *path = cursor_string(&after_extent);

	if (path && !thread->process->has_execed)
		tenancy_note_mapping(thread->process->target, address, path);
}

/* Gives whether the record tells of new code. */
static bool take_side_record(struct sampled_thread *thread, const struct perf_record *record)
{
	struct perf_watch *watch = thread->watch;
	struct cursor after_id = cursor_at(record->body, sizeof(uint64_t));
	struct perf_sample trailer;

	if (!perf_trailer_parse(&watch->event.attr, record->body, &trailer))
		return false;
	watch->heard_at = trailer.time;
	switch (record->type) {
	case PERF_RECORD_SWITCH:
		switch_ledger_switch(&watch->ledger, trailer.time, perf_switch_kind(record));
		break;
	case PERF_RECORD_COMM:
		thread->name_due = 0;
		thread->process->has_execed |= record->misc & PERF_RECORD_MISC_COMM_EXEC;
		break;
	case PERF_RECORD_FORK:
		take_fork(thread, record->body);
		break;
	case PERF_RECORD_MMAP:
		take_mapping(thread, after_id);
		break;
	case PERF_RECORD_EXIT:
		watch->exited_at = trailer.time;
		break;
	case PERF_RECORD_LOST:
		thread->process->sampling->watches->lost += cursor_u64(&after_id);
		break;
	}
	return record->type == PERF_RECORD_MMAP;
}

bool perf_watch_drain(struct sampled_thread *thread)
{
	struct sampled_process *process = thread->process;
	struct cursor records =
		perf_event_drain(&thread->watch->event, &process->sampling->watches->buffer);
	struct perf_record record;
	bool any = records.left > 0;

	while (perf_record_next(&records, &record)) {
		if (record.type != PERF_RECORD_SAMPLE) {
			process->has_new_code |= take_side_record(thread, &record);
			continue;
		}
		if (process->has_new_code && !process->has_execed)
			sampled_process_refresh(process);
		take_sample(thread, &record);
	}
	return any;
}

/* A runtime's frames are in memory that a sample doesn't copy, so samples are best taken fresh. */
void perf_watches_wait(struct sampling *sampling, uint64_t instant)
{
	struct perf_watches *watches = sampling->watches;

	watches->fds.count = 0;
	vector_each(thread, &watches->threads) {
		const struct perf_watch *watch = (*thread)->watch;
		bool active = watch->begun && !perf_watch_is_resting(*thread);

		vector_push(&watches->fds, (struct pollfd){ .fd = active ? watch->event.fd : -1,
							    .events = POLLIN });
	}
	for (uint64_t now = clock_now(); now < instant && !interrupted; now = clock_now()) {
		struct timespec left = { (time_t)((instant - now) / NS_PER_S),
					 (long)((instant - now) % NS_PER_S) };

		if (ppoll(watches->fds.items, watches->fds.count, &left, NULL) <= 0)
			return;
		for (size_t i = 0; i < watches->fds.count; i++) {
			struct pollfd *fd = &watches->fds.items[i];

			if (fd->revents)
				perf_watch_drain(watches->threads.items[i]);
			if (fd->revents & ~POLLIN)
				fd->fd = -1;
		}
	}
}

void perf_watches_warn(const struct perf_watches *watches)
{
	struct warnings *warnings = watches->sampling->context.warnings;
	uint64_t kernel_percent = watches->cpu_ns ? 100 * watches->kernel_ns / watches->cpu_ns : 0;

	if (watches->lost)
		warnings_add(warnings, WARNING_LOST_RECORDS,
			     "perf dropped %ju records while sonde was busy, so some times are "
			     "approximate",
			     (uintmax_t)watches->lost);
	if (kernel_percent >= KERNEL_WARNING_PERCENT && watches->kernel_ns > RESTING_NS)
		warnings_add(warnings, WARNING_KERNEL_NOT_SAMPLED,
			     "%ju%% of the CPU time was in the kernel, where this user may not "
			     "sample: it shows as [kernel] on the nearest sample's stack; "
			     "--backend poll finds its true callers",
			     (uintmax_t)kernel_percent);
}
