/* The functions and inlined calls of one unit, by address. */
#pragma once

#include "symbols/names/ranges.h"

#include <elfutils/libdw.h>

/* A function, or one inlined copy of a function. */
struct scope {
	Dwarf_Die die;
	uint32_t depth;  /* 0 for a function; else how many calls deep it is inlined */
	uint32_t parent; /* for scopes_parent */
};

struct scopes;

/* Walks the unit once: dwarf_getscopes is slow, and loses some chains of inlined calls. */
struct scopes *scopes_read(Dwarf_Die *unit);

/* The innermost scope that holds address, or NULL. */
struct scope *scopes_find(const struct scopes *scopes, uint64_t address);

/* The scope that a call was inlined into; NULL for a function. */
struct scope *scopes_parent(const struct scopes *scopes, const struct scope *scope);

void scopes_free(struct scopes *scopes);

/* Adds the addresses of a DIE's code. */
void ranges_add_die(struct ranges *ranges, Dwarf_Die *die, uint64_t value);

/* Linkers leave the debug info of code that they drop, and give it an address of 0 or 1. */
static inline bool is_discarded_code(uint64_t start)
{
	return start <= 1;
}
