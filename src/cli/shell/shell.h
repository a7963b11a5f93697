/* The parts of the shell: running a line, the terminal's prompt, and completion. */
#pragma once

#include "cli/session.h"

extern const struct command print_command, ptype_command, open_command, x_command, list_command,
	disasm_command, help_command, quit_command;

struct shell {
	struct session *session;
	const struct arguments *defaults; /* its own flags, such as --stop, hold for its commands */
	bool has_prompt, quit;
};

/* Runs a line, which may be blank or a comment. */
struct error *shell_run_line(struct shell *shell, const char *line);

/*
 * If a core has just been opened, selects the frame that `why` blames. A script starts at the
 * innermost frame unless --blamed is given, as its `up` and `regs` count on that.
 */
void shell_select_blamed(struct shell *shell);

/* The command with that name or alias, or the only one whose name starts with it. */
struct error *shell_find_command(const char *name, const struct command **out);

/* Whether its operand is an expression, which isn't split into words. */
bool shell_takes_expression(const struct command *command);

/* gdb's phrases, each beside what it stands for. Ends with NULLs. */
struct respelling {
	const char *phrase, *meaning;
};
extern const struct respelling gdb_phrases[];

/* Reads and runs lines from the terminal until the user leaves. */
void shell_interact(struct shell *shell);

struct completions {
	char **items; /* the caller frees each, and the array */
	size_t count, capacity;
	bool are_paths; /* left for readline to find */
};

/* What could replace the word that runs from line[start] to the end of line. */
struct completions shell_complete(struct session *session, const char *line, size_t start);

/* Whether line ends within an expression. */
bool shell_is_in_expression(const char *line);
