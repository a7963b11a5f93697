/* A wait, as words and as JSON. */
#pragma once

#include "analysis/own_code.h"
#include "analysis/wait.h"
#include "output/json.h"
#include "output/text.h"

/* "waits for mutex table_lock, held by 4711", which the caller frees; NULL for WAIT_NONE. */
char *wait_describe(const struct wait *wait);

/* What is waited for, as in "mutex table_lock" or "socket 127.0.0.1:5432". The caller frees it. */
char *wait_name_object(const struct wait *wait);

/* null for WAIT_NONE. */
json_t *wait_json(const struct wait *wait);

/* The wait that wait_json wrote, with its strings interned. An unknown kind is WAIT_OTHER. */
struct wait wait_from_json(const json_t *object, struct map *strings);

/* "flush_table  table.c:88", or the module and offset of a frame without a name. */
void own_frame_print(struct sink *sink, struct own_frame own);

/* The same within a sentence: "flush_table (table.c:88)". own.frame must be set. */
void own_frame_add(struct text *text, struct own_frame own);

/* Just the function, or what stands in for it. The caller frees it. */
char *own_frame_name(struct own_frame own);
