/* Opening many processes: another CPU opens those to come, while the caller looks at one. */
#pragma once

#include "targets/target.h"

/* Its mappings and a look at a thread or two. */
#define PROCESS_BYTES_TYPICAL (16 << 10)

struct opener;

/* pids is copied. A pid of 0 holds the place of a process that won't be asked for. */
struct opener *opener_new(const struct tid_list *pids, const struct target_context *context);

/*
 * As process_open, for the pid at that index. Indexes must rise. It never waits for the other CPU,
 * so a process that hangs a read hangs the caller's own, where the watchdog can see it.
 */
struct error *opener_take(struct opener *opener, size_t index, struct target **out);

void opener_free(struct opener *opener);

static inline void opener_drop(struct opener **opener)
{
	opener_free(*opener);
}
