/* The longest stalls of a profile's threads. */
#pragma once

#include "profile/rankings.h"

/* No shorter one is listed. */
#define STALL_MIN_NS (50 * NS_PER_MS)

struct stall {
	const struct profile_thread *thread;
	uint64_t start, duration;
	bool is_of_loop;
	/* What the thread did for most of it, and likewise the thread it waited for, or NULL. */
	const struct cost *cost, *holder;
	const struct function *place; /* the program's own in that cost, or the nearest; or NULL */
};

struct stall_list {
	struct stall *items;
	size_t count, capacity;
	size_t found; /* before the list was cut */
};

/*
 * The longest first, and at most limit. There are none unless the profile's options asked for
 * holders or a timeline. The caller frees the vector.
 */
struct stall_list stalls_find(struct view *view, size_t limit);
