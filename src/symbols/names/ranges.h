/* A table of address ranges that may nest or overlap: symbols, units, inlined calls. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

struct range {
	uint64_t start, end;
	uint64_t reach; /* the greatest end of this range and those before it */
	uint64_t value; /* the owner's */
};

struct ranges {
	VECTOR(struct range) list;
};

/* Ignores an empty range. */
void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t value);

/* To be called after adding and before finding. */
void ranges_sort(struct ranges *ranges);

/* To be called after moving the ends of a sorted table's ranges. */
void ranges_update_reach(struct ranges *ranges);

/*
 * The next range that holds address, latest start first, and among equal starts the last added
 * first. previous is NULL at first. NULL when there are no more.
 */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address,
				const struct range *previous);

void ranges_free(struct ranges *ranges);
