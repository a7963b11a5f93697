/* What lasts from one command to the next: the outputs, the loaded symbols and the target. */
#pragma once

#include "base/duration.h"
#include "cli/arguments.h"
#include "inspect/inspector.h"
#include "output/sink.h"

#include <signal.h>
#include <sys/resource.h>

/* The default bound on a look at a live process. */
#define LIVE_TIMEOUT_NS (30 * NS_PER_S)

enum exit_status { EXIT_DONE, EXIT_FAILED, EXIT_USAGE, EXIT_VERDICT, EXIT_CUT_SHORT };

/* The exit frees large things sooner. Only a search for leaks needs each piece freed. */
#ifdef __SANITIZE_ADDRESS__
#define EXIT_FREES false
#else
#define EXIT_FREES true
#endif

struct session {
	struct sink out, err;
	bool in_shell;
	enum exit_status status; /* raised through session_raise_status */
	struct warnings warnings;
	size_t warnings_shown;
	uint64_t progress_shown_at; /* 0 if no progress line is on the terminal */

	struct module_store *modules; /* made before any command runs */
	struct arguments search;      /* a copy of the flags that it was made with */

	struct roster *roster; /* while a command that TAKES_PROCESSES runs; see many/roster.h */

	char *target_spec;
	struct target *target; /* NULL if none is open */
	struct inspector *inspector;
	uint64_t deadline; /* of the running command, from --timeout */
	bool has_timeout;  /* if not, a look at a live process gets the default */

	/* The last look, and the place in it that the shell has selected. */
	struct look *look;
	struct catalog *catalog; /* reads variables; NULL until they are asked for */
	size_t task;             /* an index into look->tasks */
	struct task_id selected; /* kept while the target is reopened and has no look */
	size_t frame;            /* as numbered in a printed stack, inlined calls counted */

	sigset_t ignored_signals;       /* those that sonde was started with ignored */
	struct rlimit descriptor_limit; /* as it was before sonde raised it */

	char *recording; /* owned: the path of what `sample` last took in the shell, or NULL */
};

void session_init(struct session *session);
void session_release(struct session *session);

/* With a target open, warns of the programs that have been overwritten since they were opened. */
void session_check_files(struct session *session);

/*
 * Takes up a command's shared flags: starts its --timeout, and makes session->modules. Flags that
 * say where files are stay in force for later commands; new ones reopen the target.
 */
struct error *session_prepare(struct session *session, const struct arguments *args);

/* Of a look at a live process that starts now. */
uint64_t session_live_deadline(const struct session *session);

/* The pid that a TARGET spells, or 0 if it names a file. */
pid_t session_spec_pid(const char *spec);

/* Closes any open target and opens spec: a pid, a core's path, or "-". */
struct error *session_open(struct session *session, const char *spec);
void session_close(struct session *session);

/* For a command of the shell that needs a target while none is open. */
struct error *session_no_target_error(void);

/* Lets go of all names and files that have piled up. The shell's target is opened again. */
void session_renew_modules(struct session *session);

/* For opening further targets that share the session's symbols and warnings. */
struct target_context session_target_context(struct session *session);

/* The options that the shared flags, --thread, --no-tasks and --max-frames give. They borrow from
 * args. */
struct look_options session_look_options(const struct session *session,
					 const struct arguments *args);

/* Takes a new session->look, keeping the selected thread, and notes if it was cut short. */
struct error *session_look(struct session *session, const struct look_options *options);

/* Warns that the deadline or the user ended the work early, and raises the status. */
void session_note_cut_short(struct session *session);

void session_raise_status(struct session *session, enum exit_status status);

/* Prints one that is not to be kept for any JSON document. */
void session_print_warning(struct session *session, const char *message);

/* Prints the warnings not yet shown. command_run does so after every command. */
void session_show_warnings(struct session *session);

/* Shows and then drops them, so that the next document holds only its own. */
void session_flush_warnings(struct session *session);

/* Whether the reader of standard output has left. Like head, it wanted no more: that is no error.
 */
bool session_reader_left(void);

/* Prints err as one line, raises the status to match, and frees it. */
void session_report(struct session *session, struct error *err);
