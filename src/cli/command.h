/* Commands and their flags. Argv, the shell, --help and completion all read these rows. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* A value is checked against its type before the command runs, and completed by it. */
enum flag_type {
	FLAG_SWITCH,
	FLAG_TEXT,
	FLAG_PATH,
	FLAG_THREAD,
	FLAG_FUNCTION,
	FLAG_COUNT,
	FLAG_DURATION,
	FLAG_CHOICE,
	FLAG_CHOICES, /* several, with commas between */
};

struct flag {
	const char *name; /* NULL ends a list */
	char letter;      /* 0 if it has no short form */
	enum flag_type type;
	const char *value_name;
	const char *help;
	const char *const *choices;
};

/* The groups of flags that several commands share. */
enum {
	SHARED_JSON = 1 << 0, /* --json */
	SHARED_NAMING =
		1 << 1,       /* --symbols --exe --sysroot --debug-dir --source-map --debuginfod */
	SHARED_LOOK = 1 << 2, /* --stop --timeout --unwinder */
	SHARED_ALL = SHARED_JSON | SHARED_NAMING | SHARED_LOOK,
};

/* How a command gets its target. On the command line it comes first among the operands. */
enum target_use {
	TAKES_NO_TARGET,
	TAKES_TARGET,
	TAKES_TARGETS,   /* runs once for each; adds the flags that choose processes */
	TAKES_PROCESSES, /* those flags too, but runs once, on session->roster, which may be empty
			  */
	TAKES_MAYBE_TARGET, /* session->target may be NULL */
};

struct session;
struct arguments;
struct roster;

struct command {
	const char *name;
	const char *const *aliases; /* ends with NULL; may be NULL */
	const char *operands;       /* for help, less TARGET: "FILE FUNCTION" */
	const char *summary;        /* one line */
	const char *details;        /* more for --help; may be NULL */
	enum target_use target;
	unsigned min_operands, max_operands; /* less TARGET */
	enum flag_type operand_types[2];     /* for completion; the last goes for the rest */
	bool shell_only;
	bool defaults_to_all; /* with no target, it is as if --all had been given */
	bool takes_program;   /* words after "--" are a program to run, not operands */
	unsigned shared;
	const struct flag *flags; /* may be NULL */
	struct error *(*run)(struct session *session, const struct arguments *args);

	/* If set, it takes the place of run for several live processes, unless runs_apart says no.
	 */
	struct error *(*run_together)(struct session *session, const struct arguments *args,
				      struct roster *roster);
	bool (*runs_apart)(const struct arguments *args); /* may be NULL */
};

static inline bool command_takes_many(const struct command *command)
{
	return command->target == TAKES_TARGETS || command->target == TAKES_PROCESSES;
}

/* Ends with NULL. */
extern const struct command *const commands[];

/* The shared flags that say where files are. */
extern const struct flag search_flags[];

/* By name or alias; NULL if there is none. */
const struct command *command_find(const char *name);

#define COMMAND_FLAGS_MAX 40

/* Gathers the command's own and shared flags, and gives their count. */
size_t command_flags(const struct command *command, bool in_shell,
		     const struct flag *out[COMMAND_FLAGS_MAX]);

/* Parses words, which follow the command's name, opens any targets, and runs the command. */
struct error *command_run(struct session *session, const struct command *command, int count,
			  char **words);

/* What COMMAND --help prints, and the list of commands that --help prints. */
void command_print_help(struct session *session, const struct command *command);
void commands_print_help(struct session *session);
