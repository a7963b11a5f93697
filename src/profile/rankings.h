/* A view's costliest functions and stacks. */
#pragma once

#include "profile/view.h"

struct tally {
	uint64_t weight, samples;
};

struct ranked_function {
	const struct function *function;
	struct tally self;  /* as the innermost frame */
	struct tally total; /* anywhere in the stack, a recursive one counted once */
	uint64_t own;       /* as the innermost frame of the program's own code */
};

struct function_ranking {
	struct ranked_function *items;
	size_t count, capacity;
};

/* By self cost, then by total. The caller frees the vector. */
struct function_ranking rank_functions(struct view *view);

/* The innermost function of the program's own code, or the nearest thing to it; NULL for NULL. */
const struct function *own_function(struct view *view, const struct profile_stack *stack);

/* Puts first the functions that the program's own code spent most in, library calls included. */
void rank_by_own_code(struct view *view, struct function_ranking *ranking);

/* The shares that have one call path and one activity. */
struct ranked_stack {
	const struct path *path; /* NULL for time without a stack */
	enum activity activity;
	uint64_t weight;
	const struct share *shares; /* by thread */
	size_t share_count;
};

struct stack_ranking {
	struct ranked_stack *items;
	size_t count, capacity;
};

/* Costliest first. Reorders shares, which the result borrows. The caller frees the vector. */
struct stack_ranking rank_stacks(struct path_table *paths, struct share *shares, size_t count);
