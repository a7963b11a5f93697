/* `watch`: samples until it is stopped, and tells of each stall from inside it. */
#include "base/duration.h"
#include "cli/profiling/catch.h"
#include "cli/profiling/sample.h"

#include <poll.h>

#define THRESHOLD_DEFAULT_NS NS_PER_S
#define THRESHOLD_MIN_TICKS 3
#define DUMPS_DEFAULT 20
#define DUMP_MIB_DEFAULT 1024
/* Names from the target pile up in the module store, so it is renewed: every ten minutes at 100 Hz.
 */
#define TICKS_PER_STORE 60000

struct watching {
	struct session *session;
	struct sampler_options options;
	struct stall_watch watch;
	struct catcher catcher;
	struct tid_list pids;
	uint64_t end;
	bool is_over;
};

static void watching_release(struct watching *watching)
{
	catcher_release(&watching->catcher);
	stall_watch_release(&watching->watch);
	vector_free(&watching->pids);
}

/* A reader that has left ends the watch. A full disk costs only the lines that it refuses. */
static bool check_output(struct session *session)
{
	struct pollfd output = { .fd = fileno(session->out.file) };

	if (!ferror(session->out.file))
		return true;
	if (poll(&output, 1, 0) == 1)
		return false;
	clearerr(session->out.file);
	warnings_add(&session->warnings, WARNING_LOST_OUTPUT,
		     "some of the output could not be written; is the disk full?");
	return true;
}

static bool take_events(struct watching *watching)
{
	catcher_take_events(&watching->catcher);

	bool has_reader = check_output(watching->session);

	session_show_warnings(watching->session);
	return has_reader && watching->catcher.ends_left;
}

static struct error *watch_a_while(struct watching *watching, bool is_first)
{
	struct session *session = watching->session;
	struct target_context context = session_target_context(session);
	SCOPED(sampler_drop) struct sampler *sampler = NULL;
	struct error *err = sampler_new(&watching->options, &context, &sampler);
	bool goes_on = true;

	if (!err && is_first)
		err = roster_open(session, session->roster, sampler);
	if (err)
		return err;
	vector_each(pid, &watching->pids)
		error_free(sampler_open(sampler, *pid));
	sampler_start(sampler, &watching->watch.sink);
	for (unsigned tick = 0; goes_on && tick < TICKS_PER_STORE; tick++) {
		roster_open_newcomers(session->roster, sampler);
		goes_on = sampler_step(sampler);
		goes_on = take_events(watching) && goes_on && clock_now() < watching->end;
	}
	watching->is_over = !goes_on;
	sampler_list_processes(sampler, &watching->pids);
	error_free(sampler_stop(sampler));
	/* Drops the warning of missed ticks, which looking at stalls always causes. */
	warnings_clear(&session->warnings);
	session->warnings_shown = 0;
	return NULL;
}

static struct error *read_options(struct watching *watching, const struct arguments *args)
{
	struct session *session = watching->session;
	uint64_t threshold = arguments_duration(args, "for", THRESHOLD_DEFAULT_NS);
	uint64_t mib = arguments_count(args, "max-dump-mib", DUMP_MIB_DEFAULT);
	struct error *err = sample_read_options(session, args, &watching->options);

	watching->watch = stall_watch_make(MIN(threshold, INT64_MAX));
	watching->catcher = (struct catcher){
		.session = session,
		.watch = &watching->watch,
		.look = session_look_options(session, args),
		.dumps = { arguments_text(args, "output"),
			   arguments_count(args, "max-dumps", DUMPS_DEFAULT),
			   MIN(mib, UINT32_MAX) << 20 },
		.hook = arguments_text(args, "exec"),
		.json = arguments_has(args, "json"),
		.ends_left = arguments_count(args, "count", UINT64_MAX),
	};
	if (err)
		return err;
	if (!session->roster->entries.count)
		return error_new(ERROR_USAGE,
				 "watch needs a TARGET: a pid, or --name, --cgroup or --all");
	/* A service that is started again is still the one to watch. */
	watching->options.outlasts = roster_is_searched(args);
	if (watching->catcher.ends_left == 0)
		return error_new(ERROR_USAGE,
				 "--count must be above 0; leave it out to watch until Ctrl-C");

	uint64_t shortest = THRESHOLD_MIN_TICKS * NS_PER_S / watching->options.rate_hz;

	if (threshold < shortest)
		return error_new(ERROR_USAGE, "--for must be at least %s at this --rate",
				 duration_format(shortest).text);
	return watching->catcher.dumps.path ? dump_folder_prepare(&watching->catcher.dumps) : NULL;
}

static struct error *run_watch(struct session *session, const struct arguments *args)
{
	SCOPED(watching_release) struct watching watching = { .session = session };
	struct error *err = read_options(&watching, args);
	uint64_t start = clock_now(), duration = watching.options.duration;

	if (err)
		return err;
	watching.end = start + MIN(duration, UINT64_MAX - start);
	if (session->err.is_terminal)
		sink_line(&session->err, STYLE_DIM,
			  "Watching for stalls of %s or more; Ctrl-C ends it.",
			  duration_format(watching.watch.threshold).text);
	err = watch_a_while(&watching, true);
	while (!err && !watching.is_over) {
		session_renew_modules(session);
		err = watch_a_while(&watching, false);
	}
	if (clock_now() >= watching.end &&
	    duration < arguments_duration(args, "duration", UINT64_MAX))
		session_raise_status(session, EXIT_CUT_SHORT);
	return err;
}

static const struct flag flags[] = {
	{ "for", 0, FLAG_DURATION, "DURATION", "how long a stall must last to be reported (1s)",
	  NULL },
	{ "count", 0, FLAG_COUNT, "N", "stop after N stalls have ended", NULL },
	{ "output", 'o', FLAG_PATH, "DIR", "save a dump of each stall there", NULL },
	{ "max-dumps", 0, FLAG_COUNT, "N", "the most dumps that DIR may hold (20)", NULL },
	{ "max-dump-mib", 0, FLAG_COUNT, "N",
	  "the most MiB that the dumps may take together (1024)", NULL },
	{ "exec", 0, FLAG_TEXT, "COMMAND",
	  "run this in a shell at each start and end, with the event's JSON as its input", NULL },
	SAMPLING_FLAGS,
	{ 0 },
};

const struct command watch_command = {
	.name = "watch",
	.summary = "catch the stalls that come and go, with the stacks from inside them",
	.details =
		"A stall is a thread that stays blocked, or an event loop that stays away from its "
		"poll. A repeat of one is counted and not printed again; --json has a line for "
		"every start and end. Here --timeout has no default.",
	.target = TAKES_PROCESSES,
	.shared = SHARED_ALL,
	.flags = flags,
	.run = run_watch,
};
