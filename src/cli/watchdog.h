/*
 * The last bound on --timeout. A read of /proc or of a file can block in the kernel, on a lock that
 * the target holds or on a dead mount, where only exiting gets sonde out.
 */
#pragma once

#include <stdint.h>

/* Ends the program with status 4 soon after deadline. DEADLINE_NEVER calls that off. */
void watchdog_set(uint64_t deadline);
