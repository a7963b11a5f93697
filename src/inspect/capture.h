/* The policy on capturing: the gentlest way that gets each thread's stack. Private to inspect/. */
#pragma once

#include "inspect/inspector.h"

/* Enough for nearly every stack. A walk that needs more asks for it. */
#define STACK_COPY_USUAL (64U << 10)
#define STACK_COPY_MAX (256U << 20)

struct thread_set {
	struct thread_snapshot **items;
	size_t count, capacity;
};

void capture_in_way(struct target *t, const struct look_options *options, enum capture_way way,
		    size_t stack_limit, const struct thread_set *threads);

/* After a peek: gets the stacks of the threads that were running. */
void capture_running(struct target *t, const struct look_options *options,
		     const struct thread_set *threads);

/* After a peek: stops them all at one instant. latecomers may be NULL. */
void capture_together(struct target *t, const struct look_options *options,
		      const struct thread_set *threads, struct snapshot_list *latecomers);
