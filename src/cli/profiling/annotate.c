/* `annotate`: a function's cost by source line and instruction. */
#include "cli/profiling/profile_input.h"
#include "output/report/annotation.h"

static struct error *run_annotate(struct session *session, const struct arguments *args)
{
	const char *path = args->operands.count > 1 ? args->operands.items[0] : NULL;
	struct profile_options options = profile_input_options(args);
	struct annotation_request request = {
		.function = *vector_last(&args->operands),
		.module = arguments_text(args, "module"),
		.self_only = arguments_has(args, "self"),
		.raw_jumps = arguments_has(args, "raw-jumps"),
		.one_event = arguments_has(args, "event"),
	};
	SCOPED(profile_input_release) struct profile_input input = { 0 };
	SCOPED(annotation_release) struct annotation annotation = { 0 };

	if (!path && !session->recording)
		return error_new(ERROR_USAGE, "annotate takes a FILE and a FUNCTION%s",
				 session->in_shell ? ", or just a FUNCTION after `sample`" : "");
	if (options.symbols == SYMBOLS_NONE)
		return error_new(ERROR_USAGE, "finding a function needs --symbols basic or full");
	options.branches = true;
	struct error *err = profile_input_read(session, args, &options, path, &input)
				    ?: annotation_build(&input.view, &request, &annotation);

	if (err)
		return err;
	if (arguments_has(args, "json"))
		annotation_print_json(&session->out, &annotation);
	else
		annotation_print_text(&session->out, &annotation);
	return NULL;
}

static const struct flag flags[] = {
	PROFILE_FLAGS,
	{ "self", 0, FLAG_SWITCH, NULL, "leave out the time in the functions that it calls", NULL },
	{ "raw-jumps", 0, FLAG_SWITCH, NULL, "show jumps inside the function as addresses", NULL },
	{ "module", 0, FLAG_TEXT, "NAME", "the file that holds the function, if several do", NULL },
	{ 0 },
};

const struct command annotate_command = {
	.name = "annotate",
	.operands = "FILE FUNCTION",
	.summary = "show a function's cost by source line and instruction",
	.details = "FILE is a recording or a perf.data; in the shell it may be left out after "
		   "`sample`. Time in the functions that FUNCTION calls goes to the call, so an "
		   "off-CPU view shows on which line it waits.",
	.min_operands = 1,
	.max_operands = 2,
	.operand_types = { FLAG_PATH, FLAG_FUNCTION },
	.shared = SHARED_JSON | SHARED_NAMING,
	.flags = flags,
	.run = run_annotate,
};
