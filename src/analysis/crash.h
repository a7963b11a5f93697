/* Why a process died. */
#pragma once

#include "inspect/look.h"

struct crash;

/* NULL if the look shows no crash. The result borrows from the look. */
struct crash *crash_explain(struct target *t, const struct look *look);
void crash_free(struct crash *crash);
