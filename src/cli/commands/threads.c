/* The threads command. */
#include "cli/commands/threads_poll.h"
#include "output/stacks/stacks.h"

static const struct flag flags[] = {
	{ "thread", 0, FLAG_THREAD, "TID|NAME", "only this thread; NAME may be a glob (repeatable)",
	  NULL },
	{ "every", 0, FLAG_DURATION, "DURATION", "poll at this interval", NULL },
	{ "count", 0, FLAG_COUNT, "N", "stop after N polls", NULL },
	{ 0 },
};

static struct error *show(struct session *session, const struct arguments *args)
{
	struct look_options options = session_look_options(session, args);

	/* The shell may have selected a task that is no thread. */
	options.leave_tasks = !session->look || session->task < session->look->threads.count;
	options.ages = AGES_ALL;

	struct error *err = session_look(session, &options);

	if (err)
		return err;

	struct stacks_view view = {
		.look = session->look,
	};

	if (arguments_has(args, "json"))
		threads_print_json(&session->out, &view, &session->warnings);
	else
		threads_print_text(&session->out, &view);
	return NULL;
}

static struct error *run(struct session *session, const struct arguments *args)
{
	if (arguments_has(args, "every") || arguments_has(args, "count"))
		return threads_poll(session, args, show);
	return show(session, args);
}

const struct command threads_command = {
	.name = "threads",
	.summary = "show a line per thread: state, CPU time, function and wait",
	.target = TAKES_TARGETS,
	.shared = SHARED_ALL,
	.flags = flags,
	.run = run,
};
