/* A module's compilation units, by address. */
#pragma once

#include "symbols/names/scopes.h"
#include "symbols/store.h"

struct unit {
	Dwarf_Die skeleton; /* has the lines */
	Dwarf_Die die;      /* has the functions: the split unit if there is one, else the same */
	struct scopes *scopes; /* made when first needed */
};

/* The unit that holds the code at address, or NULL. Reads only what naming needs. */
struct unit *units_find(struct module *module, uint64_t address);

void units_free(struct units *units);
