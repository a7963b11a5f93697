/* Making many stacks readable: grouping the identical ones, and folding recursion. */
#pragma once

#include "inspect/look.h"

/* A run of frames that is shown once, though it may follow itself several times. */
struct fold {
	size_t start, length, rounds;
};

struct fold_list {
	struct fold *items;
	size_t count, capacity;
};

struct stack_group {
	struct task_set tasks;
	struct fold_list folds; /* cover the stack, in order */
	/* An earlier group whose stack differs only in the depth of its recursion, or NULL. */
	const struct stack_group *like;
};

struct stack_groups {
	struct stack_group *items;
	size_t count, capacity;
};

/* Groups some of the look's tasks: the crashed one's group first, then the rarest. */
struct stack_groups stack_groups_make(const struct look *look, const struct task_set *tasks);
void stack_groups_free(struct stack_groups *groups);

/* Whether it is the thread that took the fatal signal. */
bool task_has_crashed(const struct look *look, const struct task *task);
