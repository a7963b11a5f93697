/* JavaScript functions: their names, their scripts, and the line of a place in their source. */
#pragma once

#include "runtimes/v8/heap.h"

extern const struct language javascript_language;

#define V8_NO_POSITION (-1)

struct v8_functions {
	struct v8_heap *heap;
	struct map known;       /* by address, so for one look: the collector moves objects */
	struct map line_tables; /* these outlast a look */
	size_t line_count;      /* in all the tables */
};

/* The SharedFunctionInfo of a JSFunction, or 0. */
uint64_t v8_function_shared(struct v8_heap *heap, uint64_t function);

/* The Script of a SharedFunctionInfo, or 0 for a function that is built in. */
uint64_t v8_function_script(struct v8_heap *heap, uint64_t shared);

/* Whether bytecode is that of the SharedFunctionInfo. */
bool v8_function_owns(struct v8_heap *heap, uint64_t shared, uint64_t bytecode);

/*
 * Names a SharedFunctionInfo at a position in its script, as inlined into caller if that isn't
 * NULL. NULL if it can't be read.
 */
const struct location *v8_functions_locate(struct v8_functions *functions, uint64_t shared,
					   int32_t position, const struct location *caller);

/* Forgets what a running target may have changed. */
void v8_functions_forget(struct v8_functions *functions);
void v8_functions_release(struct v8_functions *functions);
