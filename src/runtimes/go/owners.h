/*
 * Who holds a mutex. Go keeps no owner, but a pending `defer mu.Unlock()` is on record in the
 * holder's frame. Private to this folder.
 */
#pragma once

#include "runtimes/go/stack.h"

/* A goroutine's reason to be thought the holder of a lock. */
struct claim {
	uint64_t lock, goroutine;
	bool is_reader;
	bool is_doubtful; /* its code may have let the lock go for a while */
};

/* A frame that has passed a call of Lock, and has deferred no Unlock. */
struct suspect {
	struct go_frame frame;
	uint64_t goroutine;
};

/* What the stacks of one list showed. A zeroed one is empty. */
struct owners {
	VECTOR(struct claim) claims;
	VECTOR(struct suspect) suspects;
	struct map sites, closures;
};

void owners_release(struct owners *owners);

/* Whether a stack with these frames is worth owners_note, even with no list of deferred calls. */
bool owners_may_hold(struct owners *owners, const struct go_stack *stack);

void owners_note(struct owners *owners, const struct go_stack *stack,
		 const struct goroutine *goroutine, const struct wait *wait);

/* Gives an owner to the waits for locks among these goroutines. */
void owners_assign(struct owners *owners, struct go *go, struct task *tasks, size_t count);
