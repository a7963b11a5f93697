/* Walking the C++ containers that keep each element in a node: maps and sets, ordered or not. */
#pragma once

#include "analysis/values/value.h"

/* No balanced tree that fits in memory is higher. */
#define TREE_HEIGHT_MAX 128

struct node_walk {
	uint64_t count; /* of elements, as the container has it */
	bool is_map;    /* each element is a pair of a key and a value */

	struct focus *focus;
	const struct type *element;
	uint64_t element_offset, next_offset, left_offset, parent_offset;
	bool is_tree;
	uint64_t next, previous, given;
	uint64_t ancestors[TREE_HEIGHT_MAX]; /* whose own elements are still to come */
	size_t height;
	struct map seen;
	enum absence failure;
	bool has_ended;
};

/* walk is zeroed. False for other types, and without the nodes' type, count or first link. */
bool node_walk_start(struct node_walk *walk, struct focus *focus, struct value container);

/* In the container's own order. If its links fail, the last element is an absent one. */
bool node_walk_next(struct node_walk *walk, struct value *out);

static inline void node_walk_drop(struct node_walk *walk)
{
	map_free(&walk->seen);
}
