/* --help, for sonde and for each command, from the command table. */
#include "cli/flag_options.h"
#include "cli/session.h"

static const char *const target_operands[] = {
	[TAKES_NO_TARGET] = "",
	[TAKES_TARGET] = "TARGET ",
	[TAKES_TARGETS] = "TARGET... ",
	[TAKES_PROCESSES] = "[PID...] ",
	[TAKES_MAYBE_TARGET] = "[TARGET] ",
};

void command_print_help(struct session *session, const struct command *command)
{
	bool in_shell = session->in_shell || command->shell_only;
	SCOPED(memory_drop) char *name = concat(in_shell ? "" : "sonde ", command->name, NULL);
	SCOPED(memory_drop)
	char *operands = concat(in_shell ? "" : target_operands[command->target],
				command->operands ?: "", NULL);
	SCOPED(memory_drop)
	char *doc = concat(command->summary, "\v", command->details ?: "", NULL);
	struct flag_options options;

	flag_options_make(command, in_shell, &options);

	struct argp argp = { .options = options.options, .args_doc = operands, .doc = doc };

	argp_help(&argp, session->out.file, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC,
		  name);
}

void commands_print_help(struct session *session)
{
	struct sink *out = &session->out;

	if (!session->in_shell) {
		sink_line(out, STYLE_PLAIN, "Usage: sonde [COMMAND] [OPTION...] TARGET [ARG...]");
		sink_line(out, STYLE_PLAIN,
			  "Shows what every thread is doing, and why it is stuck, without harming "
			  "it.");
		sink_end_line(out);
		sink_line(out, STYLE_PLAIN,
			  "TARGET is a pid, a core file, or - for a core on standard input.");
		sink_line(out, STYLE_PLAIN,
			  "With no COMMAND it is stacks; with nothing at all, the shell.");
		sink_end_line(out);
	}
	for (const struct command *const *command = commands; *command; command++) {
		if ((*command)->shell_only && !session->in_shell)
			continue;
		sink_print(out, STYLE_HEADING, "  %s", (*command)->name);
		sink_pad(out, 13);
		sink_line(out, STYLE_PLAIN, "%s", (*command)->summary);
	}
	sink_end_line(out);
	if (session->in_shell)
		sink_line(out, STYLE_PLAIN, "`help COMMAND` gives a command's options.");
	else
		sink_line(out, STYLE_PLAIN,
			  "`sonde COMMAND --help` gives a command's options, and --version the "
			  "version.");
}
