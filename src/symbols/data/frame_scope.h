/* The blocks around an address in code, and the variables that they declare. */
#pragma once

#include "symbols/data/die.h"
#include "symbols/module.h"

/* One source-level frame's view from an address. */
struct frame_scope {
	Dwarf_Die unit;
	Dwarf_Die function; /* the machine's function, which the frame may be inlined into */
	/* From the frame's own function or inlined call, inwards. */
	Dwarf_Die blocks[DIE_DEPTH_MAX];
	size_t block_count;
};

#define DEPTH_OUTERMOST SIZE_MAX

/* depth counts along the chain of inlined calls, from the innermost. False without DWARF. */
bool frame_scope_find(struct module *module, uint64_t address, size_t depth,
		      struct frame_scope *out);

/* Whether address lies before the code that sets up the function's frame has ended. */
bool frame_scope_in_prologue(struct frame_scope *scope, uint64_t address);

/* Where calls enter a function, which may have its code in several ranges. */
bool function_entry(Dwarf_Die *function, uint64_t *address);

struct variable {
	Dwarf_Die die;
	const char *name;
	bool is_argument;
	bool is_inherited; /* only the function's abstract description has it, not this copy */
	bool is_shadowed;  /* by an inner one of the same name */
};

struct variables {
	struct variable *items;
	size_t count, capacity;
};

/* Adds them from the innermost block outwards, each block's in the order declared. */
void frame_scope_variables(struct frame_scope *scope, struct variables *out);
