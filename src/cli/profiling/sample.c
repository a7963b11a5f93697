/* `sample`: records what every thread does over time, and reports it or keeps the recording. */
#include "cli/profiling/sample.h"

#include "base/duration.h"
#include "base/file.h"
#include "cli/profiling/destination.h"
#include "cli/profiling/launch.h"
#include "cli/profiling/report.h"
#include "profile/recording/writer.h"
#include "profile/view.h"
#include "sampler/tasks.h"

#include <fcntl.h>

#define DEFAULT_RATE_HZ 100
#define PROGRESS_EVERY_NS (200 * NS_PER_MS)
#define NAMING_PATIENCE_NS (30 * NS_PER_S)
#define UNSEEN_WARNING_PART 5
#define UNSEEN_WARNING_MIN_NS (100 * NS_PER_MS)
#define OWN_DESCRIPTORS "/proc/self/fd/"

struct error *sample_read_options(const struct session *session, const struct arguments *args,
				  struct sampler_options *out)
{
	struct look_options look = session_look_options(session, args);
	uint64_t rate = arguments_count(args, "rate", DEFAULT_RATE_HZ);
	bool launches = args->program && args->program[0];

	*out = (struct sampler_options){
		.rate_hz = (unsigned)rate,
		.duration = MIN(arguments_duration(args, "duration", UINT64_MAX),
				arguments_duration(args, "timeout", 0) ?: UINT64_MAX),
		.backend = arguments_choice(args, "backend", BACKEND_AUTO),
		.symbols = look.symbols,
		.stop = look.stop,
		.unwind = look.unwind,
		.children = launches || arguments_has(args, "children"),
		.launched = launches,
	};
	if (rate < 1 || rate > SAMPLER_RATE_MAX)
		return error_new(ERROR_USAGE, "--rate must be from 1 to %d", SAMPLER_RATE_MAX);
	if (out->duration == 0)
		return error_new(ERROR_USAGE,
				 "--duration must be above 0; leave it out to go on until Ctrl-C");
	return NULL;
}

static struct error *check_usage(const struct session *session, const struct arguments *args,
				 bool launches)
{
	if (!launches && !session->roster->entries.count)
		return error_new(ERROR_USAGE,
				 "sample needs a process: give its pid, or -- COMMAND");
	if (launches && session->roster->entries.count)
		return error_new(ERROR_USAGE, "give sample a pid or -- COMMAND, but not both");
	if (arguments_has(args, "tasks") && (launches || arguments_has(args, "children")))
		return error_new(ERROR_USAGE,
				 "--tasks samples one process that is running already");
	if (arguments_has(args, "output") &&
	    (arguments_has(args, "view") || arguments_has(args, "top")))
		return error_new(ERROR_USAGE, "with -o there is no report: give --view and --top "
					      "to `sonde report FILE` afterwards");
	return NULL;
}

static void erase_progress(const struct session *session)
{
	if (session->err.is_terminal)
		fputs("\r\033[K", session->err.file);
}

static void show_progress(const struct session *session, const struct sampler_options *options,
			  const struct sampler_progress *progress)
{
	char limit[32] = "", missed[32] = "", line[160];

	if (options->duration != UINT64_MAX)
		snprintf(limit, sizeof(limit), " of %s", duration_format(options->duration).text);
	if (progress->totals.missed_ticks)
		snprintf(missed, sizeof(missed), ", %ju missed",
			 (uintmax_t)progress->totals.missed_ticks);
	snprintf(line, sizeof(line),
		 "sampling %zu thread%s (%s): %.1fs%s, %ju ticks%s; Ctrl-C ends it",
		 progress->threads, plural(progress->threads), backend_names[progress->backend],
		 (double)progress->elapsed / (double)NS_PER_S, limit,
		 (uintmax_t)progress->totals.ticks, missed);
	/* The cursor goes back to the start, so that the program's own output covers the line. */
	erase_progress(session);
	fprintf(session->err.file, "%.*s\r", (int)session->err.width - 1, line);
	fflush(session->err.file);
}

static void take_ticks(struct session *session, const struct sampler_options *options,
		       struct sampler *sampler, struct launch *launch)
{
	uint64_t progress_due = clock_now() + PROGRESS_EVERY_NS;

	while (sampler_step(sampler) && !(launch->pid && launch_poll(launch))) {
		roster_open_newcomers(session->roster, sampler);
		if (session->err.is_terminal && clock_now() >= progress_due) {
			struct sampler_progress progress = sampler_progress(sampler);

			show_progress(session, options, &progress);
			progress_due = clock_now() + PROGRESS_EVERY_NS;
		}
	}
	erase_progress(session);
	/* Ctrl-C is the usual way to end the sampling. It takes another to end what follows. */
	interrupted = 0;
}

static void warn_of_unseen_work(struct warnings *warnings, uint64_t used_ns, uint64_t recorded_ns)
{
	uint64_t unseen = used_ns - MIN(used_ns, recorded_ns);

	if (unseen > MAX(used_ns / UNSEEN_WARNING_PART, UNSEEN_WARNING_MIN_NS))
		warnings_add(warnings, WARNING_UNSEEN_WORK,
			     "%s of the command's %s of CPU time is missing, as its processes or "
			     "threads were too brief for the ticks; a higher --rate sees more",
			     duration_format(unseen).text, duration_format(used_ns).text);
}

static struct error *record(struct session *session, const struct sampler_options *options,
			    struct sampler *sampler, struct launch *launch, FILE *file)
{
	SCOPED(vector_drop) struct tid_list family = { 0 };
	struct span_sink *writer = recording_writer_new(file, options->symbols, &session->warnings);

	sampler_start(sampler, writer);
	take_ticks(session, options, sampler, launch);
	sampler_list_processes(sampler, &family);
	error_free(sampler_stop(sampler)); /* the writer gives it again */

	struct sampler_progress done = sampler_progress(sampler);

	if (launch->pid && launch_end(launch, &family, &session->warnings))
		warn_of_unseen_work(&session->warnings, launch->cpu_ns, done.cpu_ns);
	module_store_set_deadline(session->modules, clock_now() + NAMING_PATIENCE_NS);
	return recording_writer_finish(writer, &done.totals);
}

static struct error *record_tasks(struct session *session, const struct sampler_options *options,
				  const struct sampler *sampler, FILE *file,
				  struct sampler_progress *done)
{
	SCOPED(vector_drop) struct tid_list pids = { 0 };
	SCOPED(target_drop) struct target *t = NULL;
	struct target_context context = session_target_context(session);

	sampler_list_processes(sampler, &pids);

	struct error *err = process_open(pids.items[0], &context, &t);

	if (err)
		return err;

	SCOPED(inspector_drop) struct inspector *inspector = inspector_new(t);
	struct span_sink *writer = recording_writer_new(file, options->symbols, &session->warnings);
	uint64_t start = clock_now();

	error_free(sample_tasks(inspector, options, writer,
				&done->totals)); /* the writer gives it again */
	interrupted = 0;
	done->elapsed = done->totals.now - start;
	return recording_writer_finish(writer, &done->totals);
}

static struct error *check_one_process(const struct sampler *sampler)
{
	SCOPED(vector_drop) struct tid_list pids = { 0 };

	sampler_list_processes(sampler, &pids);
	return pids.count == 1 ? NULL : error_new(ERROR_USAGE, "--tasks samples one process");
}

static struct error *open_process(struct session *session, const struct arguments *args,
				  const struct sampler_options *options, struct sampler *sampler,
				  struct launch *launch)
{
	if (!options->launched)
		return roster_open(session, session->roster, sampler);
	return launch_start(session, args->program, launch) ?: sampler_open(sampler, launch->pid);
}

/* Lets the shell's `report` and `annotate` find the recording. */
static void remember(struct session *session, const struct destination *destination)
{
	SCOPED(memory_drop) char *old = TAKE(session->recording);

	if (old && strncmp(old, OWN_DESCRIPTORS, strlen(OWN_DESCRIPTORS)) == 0)
		close(atoi(old + strlen(OWN_DESCRIPTORS)));
	if (!destination->path)
		session->recording = xasprintf(
			OWN_DESCRIPTORS "%d", fcntl(fileno(destination->file), F_DUPFD_CLOEXEC, 0));
	else if (!destination_is_standard_output(destination))
		session->recording = realpath(destination->path, NULL);
}

static struct error *present(struct session *session, const struct arguments *args,
			     const struct sampler_progress *done,
			     const struct destination *destination)
{
	if (session->in_shell)
		remember(session, destination);
	if (!destination->path) {
		rewind(destination->file);
		return report_print_recording(session, args, destination->file);
	}
	if (session->err.is_terminal && !destination_is_standard_output(destination))
		sink_line(&session->err, STYLE_DIM, "Recorded %s. See it with: sonde report %s",
			  duration_format(done->elapsed).text, destination->path);
	return NULL;
}

/* A command that is over at once has no stacks either, and that is no failure. */
static struct error *check_for_stacks(struct session *session, const struct sampler_progress *done)
{
	vector_each(warning, &session->warnings.list)
		if (!done->has_stacks && (warning_is(warning, WARNING_PROCESS_NOT_SAMPLED) ||
					  warning_is(warning, WARNING_CANNOT_STOP) ||
					  warning_is(warning, WARNING_HIDDEN_CALLS) ||
					  warning_is(warning, WARNING_SECCOMP)))
			return error_new(ERROR_PERMISSION, "no stack could be read: %s",
					 warning->message);
	return NULL;
}

static struct error *run_sample(struct session *session, const struct arguments *args)
{
	SCOPED(destination_release)
	struct destination destination = {
		.path = arguments_text(args, "output"),
	};
	SCOPED(sampler_drop) struct sampler *sampler = NULL;
	struct target_context context = session_target_context(session);
	struct sampler_options options;
	struct launch launch = { 0 };
	struct error *err = sample_read_options(session, args, &options);

	err = err ?: check_usage(session, args, options.launched);
	err = err ?: sampler_new(&options, &context, &sampler);
	err = err ?: destination_open(&destination);
	err = err ?: open_process(session, args, &options, sampler, &launch);
	if (!err && arguments_has(args, "tasks"))
		err = check_one_process(sampler);
	err = err ?: destination_empty(&destination);
	if (err) {
		if (destination.created)
			unlink(destination.path);
		return err;
	}

	struct sampler_progress done = { 0 };

	if (arguments_has(args, "tasks")) {
		err = record_tasks(session, &options, sampler, destination.file, &done);
	} else {
		err = record(session, &options, sampler, &launch, destination.file);
		done = sampler_progress(sampler);
	}
	if (err)
		return error_advise(
			err, destination.path ? "what was written before that can still be reported"
					      : "name another place for it with -o FILE");
	if (done.elapsed >= options.duration &&
	    options.duration < arguments_duration(args, "duration", UINT64_MAX))
		session_raise_status(session, EXIT_CUT_SHORT);
	return check_for_stacks(session, &done) ?: present(session, args, &done, &destination);
}

static const struct flag flags[] = {
	SAMPLING_FLAGS,
	{ .name = "tasks",
	  .help = "profile the wall-clock time of tasks, such as goroutines, in place of threads" },
	{ "output", 'o', FLAG_PATH, "FILE", "keep the recording, and print no report", NULL },
	{ "view", 0, FLAG_CHOICE, "VIEW", "which time the report counts (wall)", view_names },
	{ "top", 0, FLAG_COUNT, "N", "rows in each list of the report; 0 for all", NULL },
	{ 0 },
};

const struct command sample_command = {
	.name = "sample",
	.operands = "[-- COMMAND...]",
	.summary = "profile where each thread's time goes, on a CPU and off it",
	.details = "Samples running processes, or runs COMMAND and samples it with its children. "
		   "A COMMAND that outlasts the sampling is sent SIGTERM. Here --timeout has no "
		   "default. "
		   "For a flame graph, use -o FILE and then `sonde report FILE -o page.html`.",
	.target = TAKES_PROCESSES,
	.takes_program = true,
	.shared = SHARED_ALL,
	.flags = flags,
	.run = run_sample,
};
