/* `threads --every`: polling live processes. */
#include "cli/commands/threads_poll.h"

#include "base/duration.h"

#include <poll.h>
#include <time.h>

#define DEFAULT_INTERVAL_NS NS_PER_S
#define EXIT_CHECK_NS (100 * NS_PER_MS)

static bool target_has_exited(struct target *t)
{
	SCOPED(error_drop) struct error *err = target_refresh(t);

	return err && err->code == ERROR_NOT_FOUND;
}

/* Waits until that instant. False if the reader, the user or t, which may be NULL, ends first. */
static bool wait_for_next(struct session *session, struct target *t, uint64_t instant)
{
	/* With no events asked for, only a pipe whose reader has gone is ready. */
	struct pollfd output = { .fd = fileno(session->out.file) };

	for (uint64_t now = clock_now(); now < instant && !interrupted; now = clock_now()) {
		struct timespec pause = { .tv_nsec = (long)MIN(instant - now, EXIT_CHECK_NS) };

		if (ppoll(&output, 1, &pause, NULL) > 0 ||
		    (t && instant - now > EXIT_CHECK_NS && target_has_exited(t)))
			return false;
	}
	return !interrupted;
}

static void print_heading(struct sink *out, uint64_t polls_done)
{
	struct timespec now;
	struct tm local;

	clock_gettime(CLOCK_REALTIME, &now);
	localtime_r(&now.tv_sec, &local);
	if (polls_done)
		sink_end_line(out);
	sink_line(out, STYLE_DIM, "%02d:%02d:%02d.%03d", local.tm_hour, local.tm_min, local.tm_sec,
		  (int)((uint64_t)now.tv_nsec / NS_PER_MS));
}

struct polling {
	struct session *session;
	struct target *target; /* NULL if there are many */
	bool has_headings;
	uint64_t interval, count, timeout, due, done;
	enum exit_status status; /* before this poll */
};

static struct error *polling_start(struct session *session, const struct arguments *args,
				   struct target *t, struct polling *out)
{
	*out = (struct polling){ .session = session,
				 .target = t,
				 .has_headings = !arguments_has(args, "json"),
				 .interval = arguments_duration(args, "every", DEFAULT_INTERVAL_NS),
				 .count = arguments_count(args, "count", UINT64_MAX),
				 .due = clock_now() };
	out->timeout = session->deadline - MIN(session->deadline, out->due);
	if (t && !target_is_live(t))
		return error_new(ERROR_USAGE,
				 "--every and --count need a live process, not a core");
	if (out->interval == 0 || out->count == 0)
		return error_new(ERROR_USAGE, "--every and --count must be above 0");
	return NULL;
}

/* Gives whether there is to be another poll. */
static bool poll_begin(struct polling *polling)
{
	struct session *session = polling->session;

	if (polling->done == polling->count ||
	    !wait_for_next(session, polling->target, polling->due))
		return false;
	polling->status = session->status;
	/* --timeout bounds each poll, and not their sum. */
	if (session->deadline != DEADLINE_NEVER)
		session->deadline = clock_now() + polling->timeout;
	if (polling->has_headings)
		print_heading(&session->out, polling->done);
	return true;
}

/* False if the output has failed. */
static bool poll_end(struct polling *polling)
{
	struct session *session = polling->session;

	if (interrupted)
		session->status = polling->status;
	if (fflush(session->out.file) != 0 || ferror(session->out.file))
		return false;
	session_flush_warnings(session);
	polling->due = clock_next_beat(polling->due, polling->interval);
	polling->done++;
	return true;
}

struct error *threads_poll(struct session *session, const struct arguments *args,
			   struct error *(*show)(struct session *session,
						 const struct arguments *args))
{
	struct polling polling;
	SCOPED(error_drop)
	struct error *err = polling_start(session, args, session->target, &polling);

	while (!err && poll_begin(&polling)) {
		bool is_first = !polling.done;

		err = show(session, args);
		if (!poll_end(&polling) || (err && !is_first && target_has_exited(session->target)))
			return NULL;
	}
	return TAKE(err);
}

struct error *threads_poll_many(struct session *session, const struct arguments *args,
				struct roster *roster,
				bool (*show)(struct session *session, const struct arguments *args,
					     struct roster *roster))
{
	struct polling polling;
	struct error *err = polling_start(session, args, NULL, &polling);
	SCOPED(roster_release) struct roster later = { 0 };

	/* What goes wrong with a process is told once, and its exit is no failure. */
	vector_each(entry, &roster->entries)
		vector_push(&later.entries,
			    (struct roster_entry){ entry->spec, entry->pid, ORIGIN_FOUND });
	while (!err && poll_begin(&polling)) {
		bool any_left = show(session, args, polling.done ? &later : roster);

		if (!poll_end(&polling) || !any_left)
			break;
	}
	return err;
}
