/* The threads command. */
#include "cli/commands/threads_poll.h"
#include "cli/many/crowd.h"
#include "cli/selection.h"
#include "output/stacks/stacks.h"

static const struct flag flags[] = {
	THREAD_FILTER_FLAG,
	{ "every", 0, FLAG_DURATION, "DURATION", "poll at this interval", NULL },
	{ "count", 0, FLAG_COUNT, "N", "stop after N polls", NULL },
	{ 0 },
};

static struct look_options choose_options(const struct session *session,
					  const struct arguments *args)
{
	struct look_options options = session_look_options(session, args);

	/* The shell may have selected a task that is no thread. */
	options.leave_tasks = !session->look || session->task < session->look->threads.count;
	options.ages = AGES_ALL;
	return options;
}

static struct error *show_one(struct session *session, const struct arguments *args)
{
	struct look_options options = choose_options(session, args);
	struct error *err = session_look(session, &options);
	const struct look *look = session->look;

	if (err)
		return err;
	if (arguments_has(args, "json"))
		threads_print_json(&session->out, &(struct stacks_view){ .look = look },
				   &session->warnings);
	else
		threads_print_text(&session->out, &(struct look_list){ &look, 1, 1 });
	return NULL;
}

/* Gives whether there was any to show. */
static bool show_many(struct session *session, const struct arguments *args, struct roster *roster)
{
	struct look_options options = choose_options(session, args);
	SCOPED(crowd_release) struct crowd crowd = { 0 };

	crowd_look(session, roster, &options, &crowd);
	if (arguments_has(args, "json"))
		vector_each(member, &crowd.members)
			threads_print_json(&session->out,
					   &(struct stacks_view){ .look = member->look },
					   &member->warnings);
	else if (crowd.looks.count)
		threads_print_text(&session->out, &crowd.looks);
	return crowd.looks.count;
}

static bool polls(const struct arguments *args)
{
	return arguments_has(args, "every") || arguments_has(args, "count");
}

static struct error *run(struct session *session, const struct arguments *args)
{
	return polls(args) ? threads_poll(session, args, show_one) : show_one(session, args);
}

static struct error *run_together(struct session *session, const struct arguments *args,
				  struct roster *roster)
{
	if (polls(args))
		return threads_poll_many(session, args, roster, show_many);
	show_many(session, args, roster);
	return NULL;
}

/* Each process's documents come in a run, unless the first run would never end. */
static bool runs_apart(const struct arguments *args)
{
	return arguments_has(args, "json") &&
	       (arguments_has(args, "count") || !arguments_has(args, "every"));
}

const struct command threads_command = {
	.name = "threads",
	.summary = "show a line per thread: state, CPU time, function and wait",
	.target = TAKES_TARGETS,
	.shared = SHARED_ALL,
	.flags = flags,
	.run = run,
	.run_together = run_together,
	.runs_apart = runs_apart,
};
