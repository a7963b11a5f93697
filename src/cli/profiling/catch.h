/* What `watch` does about stalls: looks at them, counts them, and tells of them. */
#pragma once

#include "cli/profiling/dump_folder.h"
#include "sampler/stall_watch.h"

struct catcher {
	/* The user sets these. */
	struct session *session;
	struct stall_watch *watch;
	struct look_options look;
	struct dump_folder dumps; /* its path is NULL for none */
	const char *hook;         /* a shell command, or NULL */
	bool json;
	uint64_t ends_left; /* after so many, nothing more is told */

	struct map open;  /* the start's event, by struct task_id */
	struct map kinds; /* the distinct stalls so far */
	size_t last_number;
	struct tid_list hooks; /* that are running */
};

/* Deals with the watch's events, and empties their list. */
void catcher_take_events(struct catcher *catcher);

/* Gives the hooks a moment to end. */
void catcher_release(struct catcher *catcher);
