/* The sampling loop: the back end, the ticks, and the set of processes. */
#include "sampler/sampler.h"

#include "base/duration.h"
#include "base/file.h"
#include "sampler/perf_watch.h"
#include "sampler/ticker.h"
#include "targets/live/family.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>

/* A recording that is cut off loses about this much. */
#define CHECKPOINT_EVERY_NS (100 * NS_PER_MS)
#define DESCRIPTORS_SPARED_MIN 48
#define MISSED_WARNING_PERCENT 5

const char *const backend_names[] = { "auto", "poll", "perf", NULL };

struct sampler {
	struct sampling sampling;
	struct map processes; /* struct sampled_process, by id */
	pid_t first_pid;
	struct ticker ticker;
	uint64_t start, end, checkpoint_due;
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
	recording_writer_free(sampler->sampling.writer);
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
	struct error *err =
		sampler->sampling.options.launched ? NULL : sampled_process_open(&opened);

	if (!err) {
		*follow(sampler, opened.pid) = opened;
		sampler->first_pid = opened.pid;
	}
	return err;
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
}

void sampler_start(struct sampler *sampler, FILE *file)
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

	struct recording_header header = {
		.start = sampler->start,
		.rate_hz = options->rate_hz,
		.backend = backend_names[backend_in_use(sampler)],
	};

	sampling->writer =
		recording_writer_new(file, &header, options->symbols, sampling->context.warnings);
}

static struct recording_totals totals(const struct sampler *sampler)
{
	return (struct recording_totals){
		.now = sampler->sampling.now,
		.ticks = sampler->ticker.taken,
		.missed_ticks = sampler->ticker.missed,
		.disturbed = sampler->sampling.disturbed,
	};
}

/* Joins the end of the list, where this tick will still reach them. */
static void follow_children(struct sampler *sampler)
{
	vector_each(child, &sampler->sampling.children)
		if (*child != getpid())
			follow(sampler, *child);
	sampler->sampling.children.count = 0;
}

static void tick_processes(struct sampler *sampler)
{
	struct sampled_process *next = map_first(&sampler->processes);

	if (sampler->sampling.options.launched)
		family_children_of_thread(getpid(), &sampler->sampling.children);
	while (next) {
		struct sampled_process *process = next;
		bool alive = sampled_process_tick(process);

		follow_children(sampler);
		next = map_next(process);
		if (!alive) {
			sampled_process_close(process);
			map_remove(&sampler->processes, process);
		}
	}
}

bool sampler_step(struct sampler *sampler)
{
	struct sampling *sampling = &sampler->sampling;
	uint64_t due = MIN(sampler->ticker.due, sampler->end);

	while (clock_now() < due && !interrupted) {
		if (sampling->watches)
			perf_watches_wait(sampling->watches, due);
		else
			clock_sleep_until(due);
	}
	sampling->previous_tick = sampling->now;
	sampling->now = clock_now();
	if (interrupted)
		return false;
	if (sampler->ticker.taken == 0)
		sampling->now = sampler->start;
	ticker_advance(&sampler->ticker, sampling->now);
	tick_processes(sampler);

	if (sampling->now >= sampler->checkpoint_due) {
		struct recording_totals so_far = totals(sampler);

		sampler->failure = recording_checkpoint(sampling->writer, &so_far, false);
		sampler->checkpoint_due = sampling->now + CHECKPOINT_EVERY_NS;
	}
	return !sampler->failure && sampling->now < sampler->end &&
	       map_find_u64(&sampler->processes, (uint64_t)sampler->first_pid);
}

void sampler_stop(struct sampler *sampler)
{
	struct sampling *sampling = &sampler->sampling;
	struct recording_totals all = totals(sampler);
	uint64_t planned = all.ticks + all.missed_ticks;

	ticker_ask_punctuality(false);
	map_each(struct sampled_process, process, &sampler->processes)
		sampled_process_finish(process);
	if (sampling->watches)
		perf_watches_warn(sampling->watches);
	if (100 * all.missed_ticks > MISSED_WARNING_PERCENT * planned)
		warnings_add(sampling->context.warnings, WARNING_MISSED_TICKS,
			     "%ju of %ju ticks were missed, so the others stand for more time "
			     "each; a lower --rate would miss fewer",
			     (uintmax_t)all.missed_ticks, (uintmax_t)planned);
}

struct error *sampler_finish(struct sampler *sampler)
{
	struct recording_totals all = totals(sampler);

	return TAKE(sampler->failure) ?: recording_checkpoint(sampler->sampling.writer, &all, true);
}

struct sampler_progress sampler_progress(const struct sampler *sampler)
{
	struct sampler_progress progress = {
		.elapsed = sampler->sampling.now - sampler->start,
		.cpu_ns = sampler->sampling.cpu_ns,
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
