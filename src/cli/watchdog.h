/*
 * The last bound on --timeout. A read of /proc or of a file can block in the kernel, on a lock that
 * the target holds or on a dead mount, where only exiting gets sonde out.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Soon after deadline, ends the program with status 4, or starts it afresh for the targets that
 * follow. DEADLINE_NEVER calls that off.
 */
void watchdog_set(uint64_t deadline);

/* Notes which of the targets is in hand. False if it was tried before a fresh start. */
bool watchdog_take_target(const char *spec, size_t position, bool more_follow);
