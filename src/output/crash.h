/* A crash, as a headline and as JSON. */
#pragma once

#include "analysis/crash.h"
#include "output/json.h"

void crash_print_headline(struct sink *sink, const struct crash *crash);
json_t *crash_json(const struct crash *crash);
