/*
 * Judging whether a running thread can be stopped again and again. A stop acts like a signal on a
 * thread inside a call, and so cuts a large write to a pipe or a socket short.
 */
#pragma once

#include "targets/snapshot.h"

/* Starts zeroed. */
struct stop_risk {
	bool was_disturbed;
	bool busy_writing;
	uint64_t judged_at, seen_writing_at;
	uint64_t user_ticks, system_ticks, bytes_written, writes; /* as of judged_at */
};

/* Learns from a look at the thread. */
void stop_risk_note(struct stop_risk *risk, const struct thread_snapshot *thread,
		    const struct arch *arch, uint64_t now);

/* tasks is the process's /proc/PID/task. */
bool stop_risk_is_high(struct stop_risk *risk, int tasks, pid_t tid, uint64_t now);
