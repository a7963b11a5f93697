/* What a parked goroutine waits for. Private to this folder. */
#pragma once

#include "runtimes/go/stack.h"

/* What the functions on a stack say, which holds for every goroutine that has them. */
struct wait_reading {
	const struct wait_rule *rule; /* NULL if it waits for the runtime's own business */
	size_t frame;                 /* whose first argument is the object */
};

struct wait_reading go_wait_reading(const struct go_stack *stack);

/* Remembers how objects were described, for the time of one list. A zeroed one is empty. */
struct wait_objects {
	struct map channels, selects, locks, descriptors;
};

void wait_objects_release(struct wait_objects *objects);

/* All but who holds a lock. */
struct wait go_read_wait(const struct go_stack *stack, const struct goroutine *goroutine,
			 struct wait_reading reading, struct wait_objects *objects);

/* Visits each channel that a goroutine waits on, given the first of its records of waiting. */
void go_each_channel(struct go *go, uint64_t waiting,
		     void (*visit)(void *context, uint64_t channel), void *context);
