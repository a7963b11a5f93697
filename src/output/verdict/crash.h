/* A crash, as a headline and as JSON. */
#pragma once

#include "analysis/crash/crash.h"
#include "output/json.h"

/* The signal, the thread, the place and the cause in one sentence, which the caller frees. */
char *crash_summary(const struct crash *crash);

/* That sentence, and a line each for what else is known. */
void crash_print_headline(struct sink *sink, const struct crash *crash);

json_t *crash_json(const struct crash *crash);
