/* `threads --every`: polling a live target. */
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

/* Waits until that instant. False if the reader, the user or the target ends the polling first. */
static bool wait_for_next(struct session *session, uint64_t instant)
{
	/* With no events asked for, only a pipe whose reader has gone is ready. */
	struct pollfd output = { .fd = fileno(session->out.file) };

	for (uint64_t now = clock_now(); now < instant && !interrupted; now = clock_now()) {
		struct timespec pause = { .tv_nsec = (long)MIN(instant - now, EXIT_CHECK_NS) };

		if (ppoll(&output, 1, &pause, NULL) > 0 ||
		    (instant - now > EXIT_CHECK_NS && target_has_exited(session->target)))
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

struct error *threads_poll(struct session *session, const struct arguments *args,
			   struct error *(*show)(struct session *session,
						 const struct arguments *args))
{
	uint64_t interval = arguments_duration(args, "every", DEFAULT_INTERVAL_NS);
	uint64_t count = arguments_count(args, "count", UINT64_MAX);
	uint64_t due = clock_now();
	uint64_t timeout = session->deadline - MIN(session->deadline, due);

	if (!target_is_live(session->target))
		return error_new(ERROR_USAGE,
				 "--every and --count need a live process, not a core");
	if (interval == 0 || count == 0)
		return error_new(ERROR_USAGE, "--every and --count must be above 0");

	for (uint64_t done = 0; done < count && wait_for_next(session, due); done++) {
		enum exit_status status = session->status;

		/* --timeout bounds each poll, and not their sum. */
		if (session->deadline != DEADLINE_NEVER)
			session->deadline = clock_now() + timeout;

		if (!arguments_has(args, "json"))
			print_heading(&session->out, done);

		SCOPED(error_drop) struct error *err = show(session, args);

		if (interrupted)
			session->status = status;
		if (err)
			return done && target_has_exited(session->target) ? NULL : TAKE(err);
		if (fflush(session->out.file) != 0 || ferror(session->out.file))
			break;
		session_flush_warnings(session);
		/* After a slow poll, keep the beat rather than hurry to catch up. */
		due += ((clock_now() - due) / interval + 1) * interval;
	}
	return NULL;
}
