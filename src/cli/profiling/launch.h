/* Running the programs that `sample -- COMMAND` and `watch --exec` name. */
#pragma once

#include "cli/session.h"

struct launch {
	const char *name;
	pid_t pid;       /* 0 if nothing was started */
	uint64_t cpu_ns; /* of the processes that have been collected, with their descendants */
	bool has_ended;
	int exit_code, signal;
};

/*
 * Returns once the program is running, with the signals and limits that sonde itself was given.
 * Until launch_end, its orphans become sonde's children, and so can still be found and read.
 */
struct error *launch_start(const struct session *session, char **words, struct launch *out);

/* Collects the children that have exited. True once the program is one of them. */
bool launch_poll(struct launch *launch);

/*
 * If the program still runs, ends it and these descendants with SIGTERM. Warns if it failed by
 * itself, or doesn't end.
 True if it ended by itself.
 */
bool launch_end(struct launch *launch, const struct tid_list *family, struct warnings *warnings);

/* Starts a shell command with that line as its input, and sonde's standard error as its output. */
struct error *launch_hook(const struct session *session, const char *command, const char *line,
			  pid_t *pid);
