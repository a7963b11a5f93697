/* The dynamic loader's list of what it has loaded, in a target's memory. */
#pragma once

#include "targets/target.h"

struct link_map_entry {
	uint64_t bias;
	uint64_t name;    /* the address of its path */
	uint64_t dynamic; /* the address of its dynamic section */
};

struct link_map_list {
	struct link_map_entry *items;
	size_t count, capacity;
};

/* Reads the list that the executable's dynamic section leads to, as far as it holds together. */
struct link_map_list link_map_read(struct target *t, uint64_t dynamic);
