/* The shell's own commands: `open`, `close`, `help` and `quit`. */
#include "cli/shell/shell.h"

#define MEANING_COLUMN 36

static struct error *run_open(struct session *session, const struct arguments *args)
{
	const char *spec = args->operands.items[0];

	if (strcmp(spec, "-") == 0)
		return error_new(ERROR_USAGE, "the shell reads its commands from standard input: "
					      "save the core to a file");
	return session_open(session, spec);
}

const struct command open_command = {
	.name = "open",
	.aliases = (const char *const[]){ "attach", "core-file", NULL },
	.operands = "TARGET",
	.summary = "change to another process or core",
	.min_operands = 1,
	.max_operands = 1,
	.operand_types = { FLAG_PATH },
	.shell_only = true,
	.shared = SHARED_NAMING,
	.run = run_open,
};

static struct error *run_close(struct session *session, UNUSED const struct arguments *args)
{
	session_close(session);
	return NULL;
}

const struct command close_command = {
	.name = "close",
	.aliases = (const char *const[]){ "detach", NULL },
	.summary = "let go of the target",
	.shell_only = true,
	.run = run_close,
};

static void print_gdb_phrases(struct sink *out)
{
	sink_end_line(out);
	sink_line(out, STYLE_HEADING, "gdb's spellings, besides bt, f, l, p, q and x/8gx:");
	for (const struct respelling *entry = gdb_phrases; entry->phrase; entry++) {
		sink_print(out, STYLE_PLAIN, "  %s", entry->phrase);
		sink_pad(out, MEANING_COLUMN);
		sink_line(out, STYLE_PLAIN, "%s", entry->meaning);
	}
}

static struct error *run_help(struct session *session, const struct arguments *args)
{
	const struct command *command;

	if (args->operands.count && strcmp(args->operands.items[0], "info") != 0) {
		struct error *err = shell_find_command(args->operands.items[0], &command);

		if (!err)
			command_print_help(session, command);
		return err;
	}
	commands_print_help(session);
	if (session->in_shell)
		print_gdb_phrases(&session->out);
	return NULL;
}

const struct command help_command = {
	.name = "help",
	.aliases = (const char *const[]){ "h", "?", NULL },
	.operands = "[COMMAND]",
	.summary = "the list of commands, or how to use one",
	.max_operands = 1,
	.run = run_help,
};

/* The shell itself sees that this command was given. */
static struct error *run_quit(UNUSED struct session *session, UNUSED const struct arguments *args)
{
	return NULL;
}

const struct command quit_command = {
	.name = "quit",
	.aliases = (const char *const[]){ "q", "exit", NULL },
	.summary = "leave the shell, as Ctrl-D does",
	.shell_only = true,
	.run = run_quit,
};
