/* The stacks command. */
#include "cli/commands/locals.h"
#include "output/verdict/crash.h"

static const struct flag flags[] = {
	{ .name = "each", .help = "one stack per thread, with addresses, and nothing folded" },
	{ "thread", 0, FLAG_THREAD, "TID|NAME", "only this thread; NAME may be a glob (repeatable)",
	  NULL },
	{ .name = "locals", .help = "show each frame's arguments and variables" },
	{ .name = "source", .help = "show each frame's line of source" },
	{ "max-frames", 0, FLAG_COUNT, "N", "stop each stack at N frames (4096; 0 for all)", NULL },
	{ 0 },
};

static void print_crash(struct session *session)
{
	SCOPED(crash_drop)
	struct crash *crash = crash_explain(session->inspector->runtimes, session->look);

	if (crash) {
		crash_print_headline(&session->out, crash);
		sink_end_line(&session->out);
	}
}

static struct error *run(struct session *session, const struct arguments *args)
{
	struct look_options options = session_look_options(session, args);
	bool with_locals = arguments_has(args, "locals"), as_json = arguments_has(args, "json");

	options.list_modules = as_json;
	/* The shell goes on to ask this snapshot for variables. */
	options.want_all_registers = with_locals || session->in_shell;
	options.unwind.keep_registers = options.want_all_registers;

	struct error *err = session_look(session, &options);

	if (err)
		return err;

	struct frame_extras *extras = with_locals ? locals_extras_new(session) : NULL;
	struct stacks_view view = {
		.look = session->look,
		.each = arguments_has(args, "each"),
		.sources = arguments_has(args, "source") ? session->modules : NULL,
		.extras = extras,
	};

	if (as_json) {
		stacks_print_json(&session->out, &view, &session->warnings);
	} else {
		print_crash(session);
		stacks_print_text(&session->out, &view);
	}
	if (extras)
		locals_extras_free(extras);
	return NULL;
}

const struct command stacks_command = {
	.name = "stacks",
	.summary = "show every thread's stack",
	.details = "Identical stacks are grouped, the crashed or rarest first, and recursion is "
		   "folded.",
	.target = TAKES_TARGETS,
	.shared = SHARED_ALL,
	.flags = flags,
	.run = run,
};
