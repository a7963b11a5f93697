/* The stacks command. */
#include "cli/commands/locals.h"
#include "cli/many/crowd.h"
#include "cli/selection.h"
#include "output/many/many.h"
#include "output/verdict/crash.h"

static const struct flag flags[] = {
	{ .name = "each",
	  .help = "one stack per thread and task, with addresses, and nothing folded" },
	THREAD_FILTER_FLAG,
	{ "task", 0, FLAG_TEXT, "ID|NAME", "only this task; NAME may be a glob (repeatable)",
	  NULL },
	NO_TASKS_FLAG,
	{ .name = "locals", .help = "show each frame's arguments and variables" },
	{ .name = "source", .help = "show each frame's line of source" },
	{ "max-frames", 0, FLAG_COUNT, "N", "stop each stack at N frames (4096; 0 for all)", NULL },
	{ 0 },
};

static void print_crash(struct session *session)
{
	SCOPED(crash_drop)
	struct crash *crash = crash_explain(session->inspector->runtimes, session->look);

	if (crash && !crash->may_return) {
		crash_print_headline(&session->out, crash);
		sink_end_line(&session->out);
	}
}

/* The threads of --thread and the tasks of --task. */
static struct error *choose(const struct look *look, const struct arguments *args,
			    struct task_set *chosen)
{
	const char *const *threads = arguments_all(args, "thread");
	const char *const *tasks = arguments_all(args, "task");

	vector_each(task, &look->tasks)
		if (task_matches(task, task->thread ? threads : tasks))
			vector_push(chosen, task);
	if (!chosen->count || (*vector_last(chosen))->thread)
		return selection_no_task_error(tasks[0]);
	return NULL;
}

static struct error *run(struct session *session, const struct arguments *args)
{
	struct look_options options = session_look_options(session, args);
	bool with_locals = arguments_has(args, "locals"), as_json = arguments_has(args, "json");
	bool picks_tasks = arguments_has(args, "task");
	SCOPED(vector_drop) struct task_set chosen = { 0 };

	if (picks_tasks && options.leave_tasks)
		return error_new(ERROR_USAGE, "give either --task or --no-tasks");
	/* A task that runs is found on its thread. */
	if (picks_tasks)
		options.threads = NULL;
	options.list_modules = as_json;
	options.ages = as_json || session->in_shell ? AGES_SOME : AGES_UNSHOWN;
	/* The shell goes on to ask this snapshot for variables. */
	options.want_all_registers = with_locals || session->in_shell;
	options.unwind.keep_registers = options.want_all_registers;

	struct error *err = session_look(session, &options);

	if (!err && picks_tasks)
		err = choose(session->look, args, &chosen);
	if (err)
		return err;

	struct frame_extras extras = locals_extras(session);
	struct stacks_view view = {
		.look = session->look,
		.chosen = picks_tasks ? &chosen : NULL,
		.each = arguments_has(args, "each"),
		.sources = arguments_has(args, "source") ? session->modules : NULL,
		.extras = with_locals ? &extras : NULL,
	};

	if (as_json) {
		stacks_print_json(&session->out, &view, &session->warnings);
	} else {
		print_crash(session);
		stacks_print_text(&session->out, &view);
	}
	return NULL;
}

static struct error *run_together(struct session *session, const struct arguments *args,
				  struct roster *roster)
{
	struct look_options options = session_look_options(session, args);
	SCOPED(crowd_release) struct crowd crowd = { .is_last = !session->in_shell };

	options.ages = AGES_UNSHOWN;
	crowd_look(session, roster, &options, &crowd);
	if (crowd.looks.count)
		stacks_print_across(&session->out, &crowd.looks,
				    arguments_has(args, "source") ? session->modules : NULL);
	return NULL;
}

/* With these flags, nothing is grouped across processes. */
static bool runs_apart(const struct arguments *args)
{
	return arguments_has(args, "json") || arguments_has(args, "each") ||
	       arguments_has(args, "locals") || arguments_has(args, "task");
}

const struct command stacks_command = {
	.name = "stacks",
	.summary = "show the stack of every thread and task",
	.details = "Identical stacks are grouped, across processes too, the crashed or rarest "
		   "first, and recursion is "
		   "folded.",
	.target = TAKES_TARGETS,
	.shared = SHARED_ALL,
	.flags = flags,
	.run = run,
	.run_together = run_together,
	.runs_apart = runs_apart,
};
