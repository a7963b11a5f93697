/* Call paths: stacks as lists of functions, with inlined calls spelt out and lines left out. */
#pragma once

#include "profile/model.h"

struct function {
	const char *name;
	const struct profile_site *site; /* the first that it was seen in */
	const struct location *location; /* its link in that site's chain */
	uint32_t index;                  /* counts the functions from 0 */
	bool in_several_modules;         /* functions of one name are taken as one */
};

/* A function and all its callers. A caller's index is below its callees'. */
struct path {
	const struct path *caller;
	const struct function *function;
	uint32_t index;
};

/* A zeroed table is empty. */
struct path_table {
	struct map functions, paths;
	VECTOR(const struct path *) by_stack;
};

/* NULL for NULL. */
const struct path *path_of(struct path_table *table, const struct profile_stack *stack);

void path_table_free(struct path_table *table);
