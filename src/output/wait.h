/* A wait as words. */
#pragma once

#include "frames/wait.h"
#include "output/text.h"

/* "waits for mutex table_lock, held by 4711", which the caller frees; NULL for WAIT_NONE. */
char *wait_describe(const struct wait *wait);

#define AGE_WORTH_TELLING_NS (2 * NS_PER_S)

/* The same, and ", 16m39s so far". */
char *wait_describe_with_age(const struct wait *wait);

/* Adds what a socket's peer has left undone: ", which has 6 bytes unread". */
void wait_add_queues(struct text *text, const struct wait *wait);

/* wait_describe, up to the object. */
char *wait_describe_action(const struct wait *wait);

/* What is waited for, as in "mutex table_lock" or "socket 127.0.0.1:5432". The caller frees it. */
char *wait_name_object(const struct wait *wait);
