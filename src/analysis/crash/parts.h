/* The steps of explaining a crash. Private to analysis/. */
#pragma once

#include "analysis/crash/crash.h"

/* Sets the cause and the message of a process that aborted itself. */
void crash_explain_abort(struct target *t, struct crash *crash);

/* Fills in the calls that repeat at the top of an overflowed stack. */
void crash_find_recursion(struct crash *crash);

/* Needs everything else to be filled in. */
void crash_sign(const struct look *look, struct crash *crash);
