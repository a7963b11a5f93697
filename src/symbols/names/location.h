/* Names for a place in code, in any language. */
#pragma once

#include "base/map.h"

/* A runtime defines its own. */
struct language {
	const char *name;
	bool has_packages; /* its functions' names are long, and start with the least telling part
			    */
	bool is_compiled;  /* its frames are machine frames, which are named from their modules */
};

/*
 * One source-level frame. A machine frame has a chain of them, innermost first: each that has a
 * caller was inlined into it, and the caller's line is that of the call.
 */
struct location {
	const char *function; /* NULL if unknown */
	const char *file;     /* NULL if unknown */
	const struct location *caller;
	const struct language *language; /* NULL for native code */
	uint32_t line;                   /* 0 if unknown */
	uint32_t generated; /* true for a runtime's own glue, which text output folds away */
};

/* Keeps one copy of each distinct location and string, so that equal ones compare by address. */
struct location_pool {
	struct map locations, strings;
};

/* The pool's copy of location, and of its strings. Its caller must be in the pool already. */
const struct location *location_intern(struct location_pool *pool, struct location location);

void location_pool_free(struct location_pool *pool);

/* The function that holds the code: the end of the chain. */
static inline const struct location *location_outermost(const struct location *location)
{
	while (location && location->caller)
		location = location->caller;
	return location;
}

/* Whether a runtime has named it, in a language that it interprets or compiles as it goes. */
static inline bool location_is_interpreted(const struct location *location)
{
	return location && location->language && !location->language->is_compiled;
}
