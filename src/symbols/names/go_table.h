/* Names and lines from .gopclntab, the table that Go's runtime needs and so strip leaves. */
#pragma once

#include "symbols/module.h"

struct go_place {
	const char *function;
	const char *file; /* NULL in inlined code, whose lines are not the function's own */
	uint32_t line;
};

/* False without a table of Go 1.18 or later, or outside its functions. */
bool go_table_find(struct module *module, uint64_t address, struct go_place *out);
