/* What a name means in the frame in focus. */
#pragma once

#include "analysis/values/value.h"

struct meaning {
	const struct type *type; /* if it names a type */
	struct value value;      /* otherwise */
};

/*
 * Looks in the frame's blocks, its class, its file, the executable and then the libraries. name
 * may be qualified by a namespace, a class or a function. False if nothing has that name.
 */
bool lookup_name(struct focus *focus, enum name_space space, const char *name, struct meaning *out);

/* A name at the top level of one source file. */
bool lookup_in_file(struct focus *focus, const char *file, const char *name, struct meaning *out);

/* Whether name is a demangled function's, with or without its parameters. */
bool function_is_named(const char *function, const char *name);

/* A symbol table's entry, by its name there or its demangled name. */
const struct image *lookup_symbol(struct target *t, const char *name, struct symbol *out);

/* Fails the focus for a name that wasn't found, with a hint at what was meant. */
void lookup_fail(struct focus *focus, const char *name);
