/* Split units out of a .dwp package, which libdw reads by itself only from version 0.191. */
#pragma once

#include "symbols/module.h"

struct package;

/* The module's package, or NULL if there is none. */
struct package *package_find(struct module *module);

/* The split unit of a skeleton, valid until the package is freed. */
bool package_unit(struct package *package, Dwarf_Die *skeleton, Dwarf_Die *out);

void package_free(struct package *package);
