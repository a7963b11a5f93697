/* `backtrace`: one thread's stack, from the look that `frame` moves within. */
#include "base/duration.h"
#include "cli/commands/locals.h"
#include "cli/selection.h"

static struct error *run(struct session *session, const struct arguments *args)
{
	bool with_locals = arguments_has(args, "locals");
	size_t index, limit = SIZE_MAX;

	for (size_t i = 0; i < args->operands.count; i++) {
		const char *word = args->operands.items[i];

		if (strcmp(word, "full") == 0)
			with_locals = true;
		else if (!selection_parse_number(word, &limit) || limit == 0)
			return error_new(ERROR_USAGE, "%s is neither a number of frames nor `full`",
					 word);
	}
	struct error *err = selection_find(session, args, &index);

	if (err)
		return err;
	/* These copies own nothing. */
	struct task task = session->look->tasks.items[index];
	struct trace trace = *task.trace;
	const struct look *look = session->look;
	struct task_set chosen = { &(const struct task *){ &task }, 1, 1 };

	task.trace = &trace;
	struct frame_extras extras = locals_extras(session);
	struct stacks_view view = { .look = look,
				    .chosen = &chosen,
				    .each = true,
				    .extras = with_locals ? &extras : NULL };

	bool json = arguments_has(args, "json"), is_cut = trace.frames.count > limit;

	if (is_cut) {
		trace.frames.count = limit;
		/* The text for a frame limit speaks of --max-frames. */
		trace.end = json ? END_FRAME_LIMIT : END_OUTERMOST;
	}
	if (target_is_live(session->target) && clock_wall_seconds() - look->time > 1 &&
	    (!task.thread || target_has_run(session->target, task.thread)))
		warnings_add(&session->warnings, WARNING_OLD_LOOK,
			     "this stack is %.0fs old: `stacks` takes a new look",
			     clock_wall_seconds() - look->time);
	if (json)
		stacks_print_json(&session->out, &view, &session->warnings);
	else
		stacks_print_tasks(&session->out, &view, &chosen);
	if (is_cut && !json)
		sink_line(&session->out, STYLE_DIM, "        ... `bt` alone shows the rest");
	return NULL;
}

const struct command backtrace_command = {
	.name = "backtrace",
	.aliases = (const char *const[]){ "bt", "where", NULL },
	.operands = "[N] [full]",
	.summary = "the selected thread's or task's stack, from the last look",
	.target = TAKES_TARGET,
	.max_operands = 2,
	.shell_only = true,
	.shared = SHARED_JSON | SHARED_LOOK,
	.flags =
		(const struct flag[]){
			THREAD_FLAG,
			TASK_FLAG,
			{ "locals", 0, FLAG_SWITCH, NULL,
			  "show each frame's variables, as `full` does", NULL },
			{ 0 },
		},
	.run = run,
};
