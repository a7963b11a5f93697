/* The sampling loop: the back end, the ticks, and the set of processes. */
#include "sampler/sampler.h"

#include "base/duration.h"
#include "base/file.h"
#include "sampler/backend.h"
#include "sampler/perf_watch.h"
#include "sampler/ticker.h"
#include "targets/live/family.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>

#define DESCRIPTORS_SPARED_MIN 48
#define MISSED_WARNING_PERCENT 5
#define FEW_PROCESSES 8
/* What it takes beyond this counts as missed ticks. */
#define FIRST_TICK_MAX_NS (2 * NS_PER_S)

const char *const backend_names[] = { "auto", "poll", "perf", NULL };

struct sampler {
	struct sampling sampling;
	struct map processes;    /* struct sampled_process, by id */
	size_t chosen;           /* how many of them have is_chosen */
	size_t unseen, glimpsed; /* the children that no tick saw, and that just one did */
	struct ticker ticker;
	uint64_t start, end;
	struct error *failure;
};

static bool kernel_has_counters(void)
{
	char text[80];

	/* This thread has been given a CPU, so a last figure of 0 means that nothing is counted. */
	file_read_short(AT_FDCWD, "/proc/self/schedstat", text, sizeof(text));

	const char *switches = strrchr(text, ' ');

	return switches && strtoull(switches, NULL, 10) > 0;
}

static int descriptor_ceiling(void)
{
	struct rlimit limit = { .rlim_cur = RLIM_INFINITY };

	getrlimit(RLIMIT_NOFILE, &limit);

	int count = (int)MIN(limit.rlim_cur, INT_MAX);

	return count - MAX(count / 4, DESCRIPTORS_SPARED_MIN);
}

struct error *sampler_new(const struct sampler_options *options,
			  const struct target_context *context, struct sampler **out)
{
	SCOPED(sampler_drop) struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	struct sampling *sampling = &sampler->sampling;

	*sampling = (struct sampling){
		.options = *options,
		.context = *context,
		.backend = &poll_backend,
		.interval_ns = NS_PER_S / options->rate_hz,
		.has_counters = kernel_has_counters(),
		.descriptor_ceiling = descriptor_ceiling(),
	};
	sampling->context.deadline = DEADLINE_NEVER;

	if (options->backend != BACKEND_POLL) {
		struct error *err = perf_watches_new(sampling, &sampling->watches);

		if (err && options->backend == BACKEND_PERF)
			return error_advise(
				err, "use --backend poll, or set kernel.perf_event_paranoid to 2");
		error_free(err);
	}
	if (sampling->watches) {
		sampling->backend = &perf_backend;
		sampling->tripwires_left = tripwires_allowed();
	}
	*out = TAKE(sampler);
	return NULL;
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	map_each(struct sampled_process, process, &sampler->processes)
		sampled_process_close(process);
	map_free(&sampler->processes);
	perf_watches_free(sampler->sampling.watches);
	peer_finder_release(&sampler->sampling.peers);
	vector_free(&sampler->sampling.forks);
	vector_free(&sampler->sampling.children);
	error_free(sampler->failure);
	free(sampler);
}

static struct sampled_process *follow(struct sampler *sampler, pid_t pid)
{
	struct sampled_process *process =
		map_obtain_u64(&sampler->processes, (uint64_t)pid, sizeof(*process), NULL);

	process->sampling = &sampler->sampling;
	process->pid = pid;
	return process;
}

struct error *sampler_open(struct sampler *sampler, pid_t pid)
{
	struct sampled_process opened = { .sampling = &sampler->sampling, .pid = pid };
	/* A program that has just been started may be too new to open, or already over. */
	bool opens = !sampler->sampling.options.launched &&
		     !map_find_u64(&sampler->processes, (uint64_t)pid);
	struct error *err = opens ? sampled_process_open(&opened) : NULL;

	if (err)
		return err;

	struct sampled_process *process = follow(sampler, opened.pid);

	if (opens && !process->target)
		*process = opened;
	else
		sampled_process_close(&opened);
	sampler->chosen += !process->is_chosen;
	process->is_chosen = true;
	return NULL;
}

static enum backend backend_in_use(const struct sampler *sampler)
{
	return sampler->sampling.watches ? BACKEND_PERF : BACKEND_POLL;
}

/* Loads the unwind tables and symbols that the first tick would otherwise be held up by. */
static void warm_up(struct sampled_process *process)
{
	SCOPED(look_drop) struct look *look = NULL;
	struct look_options options = {
		.symbols = MIN(process->sampling->options.symbols, SYMBOLS_BASIC),
		.stop = STOP_NEVER,
		.unwind = process->sampling->options.unwind,
		.deadline = DEADLINE_NEVER,
		.running = RUNNING_LEAVE,
		.leave_peers = true,
	};

	error_free(inspector_look(process->inspector, &options, &look));
	runtimes_rest(process->inspector->runtimes);
}

void sampler_start(struct sampler *sampler, struct span_sink *sink)
{
	struct sampling *sampling = &sampler->sampling;
	const struct sampler_options *options = &sampling->options;

	map_each(struct sampled_process, process, &sampler->processes)
		if (process->target)
			warm_up(process);
	if (!sampling->has_counters)
		warnings_add(sampling->context.warnings, WARNING_NO_SCHEDULER_COUNTERS,
			     "this kernel has no schedstat, so ticks cost more, and waiting for a "
			     "CPU may count as running");
	ticker_ask_punctuality(true);

	sampler->start = sampling->now = clock_now();
	sampler->end = sampler->start + MIN(options->duration, UINT64_MAX - sampler->start);
	sampler->ticker = ticker_start(options->rate_hz, sampler->start);

	sampling->sink = sink;
	if (sink->begin)
		sink->begin(sink, sampler->start, options->rate_hz,
			    backend_names[backend_in_use(sampler)]);
}

static struct sampling_totals totals(const struct sampler *sampler)
{
	return (struct sampling_totals){
		.now = sampler->sampling.now,
		.ticks = sampler->ticker.taken,
		.missed_ticks = sampler->ticker.missed,
		.disturbed = sampler->sampling.disturbed,
	};
}

/* New children join the end of the list, where this tick will still reach them. */
static void follow_children(struct sampler *sampler)
{
	struct sampling *sampling = &sampler->sampling;

	vector_each(child, &sampling->forks)
		follow(sampler, *child)->was_announced = true;
	vector_each(child, &sampling->children)
		if (*child != getpid())
			follow(sampler, *child);
	sampling->children.count = sampling->forks.count = 0;
}

static void forget(struct sampler *sampler, struct sampled_process *process)
{
	sampler->chosen -= process->is_chosen;
	if (!process->is_chosen && !process->refused) {
		sampler->unseen += process->was_announced && process->ticks_seen == 0;
		sampler->glimpsed += process->ticks_seen == 1;
	}
	sampled_process_close(process);
	map_remove(&sampler->processes, process);
}

static void tick_processes(struct sampler *sampler)
{
	struct sampled_process *next = map_first(&sampler->processes);

	sampler->sampling.has_few_processes = map_count(&sampler->processes) <= FEW_PROCESSES;
	if (sampler->sampling.options.launched)
		family_children_of_thread(getpid(), &sampler->sampling.children);
	while (next) {
		struct sampled_process *process = next;
		bool alive = sampled_process_tick(process);

		follow_children(sampler);
		next = map_next(process);
		if (!alive)
			forget(sampler, process);
	}
}

bool sampler_step(struct sampler *sampler)
{
	struct sampling *sampling = &sampler->sampling;
	uint64_t due = MIN(sampler->ticker.due, sampler->end);
	bool is_first = sampler->ticker.taken == 0;

	while (clock_now() < due && !interrupted)
		sampling->backend->wait(sampling, due);
	sampling->previous_tick = sampling->now;
	sampling->now = clock_now();
	if (interrupted)
		return false;
	if (is_first)
		sampling->now = sampler->start;
	ticker_advance(&sampler->ticker, sampling->now);
	tick_processes(sampler);
	/* The first tick reads every thread, and the schedule starts when it is done. */
	if (is_first)
		sampler->ticker.due = MAX(sampler->ticker.due,
					  MIN(clock_now(), sampler->start + FIRST_TICK_MAX_NS));

	struct sampling_totals so_far = totals(sampler);

	if (sampling->sink->tick)
		sampler->failure = sampling->sink->tick(sampling->sink, &so_far);
	return !sampler->failure && sampling->now < sampler->end &&
	       (sampler->chosen || sampling->options.outlasts);
}

/* perf reports each fork. Without it, children seen by one tick suggest others seen by none. */
static void warn_of_brief_children(const struct sampler *sampler)
{
	const struct sampling *sampling = &sampler->sampling;
	size_t unseen = sampler->unseen + sampling->forks.count;

	if (unseen)
		warnings_add(
			sampling->context.warnings, WARNING_UNSEEN_WORK,
			"at least %zu of the child processes began and ended between two ticks, "
			"and went unrecorded; a higher --rate sees more",
			unseen);
	else if (sampler->glimpsed > 1)
		warnings_add(sampling->context.warnings, WARNING_UNSEEN_WORK,
			     "%zu child processes lived for just one tick, so others as brief have "
			     "probably gone unrecorded; a higher --rate sees more",
			     sampler->glimpsed);
}

struct error *sampler_stop(struct sampler *sampler)
{
	struct sampling *sampling = &sampler->sampling;
	struct sampling_totals all = totals(sampler);
	uint64_t planned = all.ticks + all.missed_ticks;

	ticker_ask_punctuality(false);
	map_each(struct sampled_process, process, &sampler->processes)
		sampled_process_finish(process);
	if (sampling->watches)
		perf_watches_warn(sampling->watches);
	warn_of_brief_children(sampler);
	if (100 * all.missed_ticks > MISSED_WARNING_PERCENT * planned)
		warnings_add(sampling->context.warnings, WARNING_MISSED_TICKS,
			     "%ju of %ju ticks were missed, so the profile is coarser; a lower "
			     "--rate would miss fewer",
			     (uintmax_t)all.missed_ticks, (uintmax_t)planned);
	return TAKE(sampler->failure);
}

struct sampler_progress sampler_progress(const struct sampler *sampler)
{
	struct sampler_progress progress = {
		.elapsed = sampler->sampling.now - sampler->start,
		.cpu_ns = sampler->sampling.cpu_ns,
		.has_stacks = sampler->sampling.has_stacks,
		.totals = totals(sampler),
		.backend = backend_in_use(sampler),
	};

	map_each(const struct sampled_process, process, &sampler->processes)
		progress.threads += map_count(&process->threads);
	return progress;
}

void sampler_list_processes(const struct sampler *sampler, struct tid_list *pids)
{
	pids->count = 0;
	map_each(const struct sampled_process, process, &sampler->processes)
		vector_push(pids, process->pid);
}
