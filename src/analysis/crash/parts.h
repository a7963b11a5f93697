/* The steps of explaining a crash. Private to this folder. */
#pragma once

#include "analysis/crash/crash.h"

/* Sets the cause and the message of a process that aborted itself. */
void crash_explain_abort(struct runtimes *runtimes, struct crash *crash);

/* Fills in the calls that repeat at the top of an overflowed stack. */
void crash_find_recursion(struct crash *crash);

/* Needs everything else to be filled in. */
void crash_sign(const struct look *look, struct crash *crash);
