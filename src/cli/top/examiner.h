/* Reaching verdicts on the board's processes, in a small part of the time. */
#pragma once

#include "cli/session.h"
#include "sampler/board/board.h"

struct examiner {
	struct session *session;
	struct look_options options;
	uint64_t routine_due, urgent_due; /* 0 at first */
};

/* Judges the processes that are due, in one scene, unless that would take too much of the time. */
void examiner_run(struct examiner *examiner, struct board *board);
