/* What to call a function that DWARF describes. */
#pragma once

#include "symbols/store.h"

/*
 * The name of a function's or an inlined call's DIE, or NULL if it has none. symbol is what the
 * symbol table calls the same function, or NULL. The result lives as long as the store.
 */
const char *function_name(struct module *module, Dwarf_Die *unit, Dwarf_Die *die,
			  const char *symbol);
