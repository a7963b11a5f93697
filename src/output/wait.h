/* A wait, as words and as JSON. */
#pragma once

#include "analysis/wait.h"
#include "output/json.h"

/* "waits for mutex table_lock, held by 4711", which the caller frees; NULL for WAIT_NONE. */
char *wait_describe(const struct wait *wait);

/* null for WAIT_NONE. */
json_t *wait_json(const struct wait *wait);
