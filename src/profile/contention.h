/* The locks that a view's threads waited for, and what their holders were doing meanwhile. */
#pragma once

#include "profile/rankings.h"

struct contended_lock {
	pid_t pid;
	const struct wait *wait; /* one of the waits for it */
	uint64_t lost;           /* summed over the waiting threads */
	size_t waiter_count;
	uint64_t unexplained;        /* the part of lost with no holder known, or none recorded */
	struct tid_list holder_pids; /* the processes that held it in a thread that is not known */
	/* Where it was waited for, and the holders' stacks, each weighing the waiting that it cost.
	 */
	struct stack_ranking waiting, holding;
	VECTOR(struct share) waiters, holders; /* what those two borrow */
};

struct contention {
	struct contended_lock *items;
	size_t count, capacity;
};

/* The most time lost first. Holders are found only if the profile's options asked for them. */
struct contention contention_find(struct view *view);
void contention_release(struct contention *locks);

/* The thread that the cost's wait is for; NULL if none is known, or it was not recorded. */
const struct profile_thread *contention_holder(const struct profile *profile,
					       const struct cost *cost);
