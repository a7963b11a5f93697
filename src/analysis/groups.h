/* Making many stacks readable: grouping the identical ones, and folding recursion. */
#pragma once

#include "analysis/waits/decode.h"

/* All that tells one frame from another when it is shown. It has no padding, so it can be a key. */
struct frame_identity {
	uint64_t pc;
	const struct location *location;
	const struct module *module;
	uint64_t flags;
};

struct frame_identity frame_identity(const struct frame *frame);

/* A run of frames that is shown once, though it may follow itself several times. */
struct fold {
	size_t start, length, rounds;
};

struct fold_list {
	struct fold *items;
	size_t count, capacity;
};

struct stack_group {
	VECTOR(size_t) threads; /* indexes into the look */
	struct fold_list folds; /* cover the stack, in order */
	/* An earlier group whose stack differs only in the depth of its recursion, or NULL. */
	const struct stack_group *like;
};

struct stack_groups {
	struct stack_group *items;
	size_t count, capacity;
};

/* Groups the threads at these indexes: the crashed one's group first, then the rarest. */
struct stack_groups stack_groups_make(const struct look *look, const struct wait *waits,
				      const size_t *threads, size_t count);
void stack_groups_free(struct stack_groups *groups);
