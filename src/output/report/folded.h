/* A line of folded stacks, less its counts. */
#pragma once

#include "base/vector.h"
#include "output/sink.h"

/* Innermost first. */
struct folded_names {
	const char **items;
	size_t count, capacity;
};

/* Leaves names empty. */
void folded_print_stack(struct sink *sink, const char *thread, struct folded_names *names);
