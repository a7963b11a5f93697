/* Summing up a JVM's own sleeping threads, which would bury the program's. Private to output/. */
#pragma once

#include "output/stacks/stacks.h"

/* Moves those threads to the end of these indexes, and gives the number of the others. */
size_t jvm_threads_set_aside(const struct stacks_view *view, size_t *threads, size_t count);

/* A line for each place in which they sleep. */
void jvm_threads_print(struct sink *sink, const struct stacks_view *view, const size_t *threads,
		       size_t count);
