/*
 * The last bound on --timeout. A read of /proc or of a file can block in the kernel, on a lock that
 * the target holds or on a dead mount, where only exiting gets sonde out.
 */
#pragma once

#include "targets/target.h"

/*
 * Soon after deadline, ends the program with status 4, or starts it afresh for the targets that
 * follow. DEADLINE_NEVER calls that off.
 */
void watchdog_set(uint64_t deadline);

/* Notes which of the targets is in hand. False if it was tried before a fresh start. */
bool watchdog_take_target(const char *spec, size_t position, bool more_follow);

/*
 * watchdog_set, for work on many processes that has printed nothing yet. The fresh start does it
 * all again, less the process that wedged. That is pid, which may be 0, unless the read tells.
 */
void watchdog_guard_one_of_many(pid_t pid, uint64_t deadline);

/* Whether a fresh start was made on account of that process. */
bool watchdog_was_wedged(pid_t pid);

/* Adds all of those. */
void watchdog_list_wedged(struct tid_list *pids);

/* For the shell, which would lose its place. */
void watchdog_forbid_fresh_start(void);
