/*
 * Finding variables, types and enumerators by name. Each index is built when first asked, and all
 * that is returned lives as long as the catalog, which must not outlive the module store.
 */
#pragma once

#include "symbols/data/die.h"
#include "symbols/module.h"

/* C keeps the tags of structs, unions and enums apart from its other names. */
enum name_space { NAMES_ORDINARY, NAMES_TAGS };

/* Of several things with one name, the highest is kept. */
enum name_rank { RANK_DECLARATION = 1, RANK_TYPE, RANK_CONSTANT, RANK_STATIC, RANK_GLOBAL };

struct named {
	Dwarf_Die die;
	enum name_rank rank;
	/* An enumerator's type; or a rival: a different static or struct with the same name. */
	Dwarf_Die other;
	bool ambiguous;
};

/* Zeroed but for word_size, it is empty. */
struct catalog {
	unsigned word_size;
	/* Optional: steps through the modules that may define a type which another only declares.
	 */
	struct module *(*next_module)(void *context, size_t *position);
	void *context;
	struct map indexes, children, types, texts;
};

void catalog_release(struct catalog *catalog);

/* Names are qualified as in C++, less any anonymous namespace. NULL if there is none. */
const struct named *catalog_find(struct catalog *catalog, struct module *module,
				 enum name_space space, const char *name);

/* The same within one unit or block. */
const struct named *catalog_find_in(struct catalog *catalog, Dwarf_Die *scope,
				    enum name_space space, const char *name);

/* Every ordinary name of a module, mapped to its struct named. */
const struct map *catalog_names(struct catalog *catalog, struct module *module);

/* The unit that was compiled from file, which is a path or its last components. */
bool catalog_find_unit(struct module *module, const char *file, Dwarf_Die *unit);

/* "outer::inner::name"; NULL if die has no name. */
const char *catalog_qualified_name(struct catalog *catalog, Dwarf_Die *die);

/* Whether tail is path, or its last components. */
bool path_ends_with(const char *path, const char *tail);
