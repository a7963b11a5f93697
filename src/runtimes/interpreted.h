/*
 * Merging an interpreter's frames into the native stack. They are a list on the heap, and each call
 * of the evaluator runs a stretch of it. That call keeps a marker on the machine stack, whose
 * address tells which native frame the stretch belongs to, with no need of symbols.
 */
#pragma once

#include "frames/walker.h"

/* The frames that one call of the evaluator runs. */
struct stretch {
	size_t end;      /* the index after its last location */
	uint64_t marker; /* the address of a word in the evaluator's native frame */
	uint64_t link;   /* what that word held */
	size_t place;    /* the index of the native frame that the stretch goes before */
	bool certain;
};

/* One thread's frames, innermost first. A zeroed stack is empty. */
struct interpreted_stack {
	VECTOR(const struct location *) locations;
	VECTOR(struct stretch) stretches;
};

void interpreted_release(struct interpreted_stack *stack);

static inline void interpreted_clear(struct interpreted_stack *stack)
{
	stack->locations.count = stack->stretches.count = 0;
}

/* Whether some locations belong to no stretch yet. */
bool interpreted_is_open(const struct interpreted_stack *stack);

/* Makes a stretch of those locations, if there are any. */
void interpreted_end_stretch(struct interpreted_stack *stack, uint64_t marker, uint64_t link);

/* From a walker's finish: inserts the frames, as guessed ones where the thread may have moved. */
void interpreted_merge(struct interpreted_stack *stack, struct walk *walk);

/* Warns that the thread's frames in that language are inconsistent, and so are left out. */
void interpreted_warn_unreadable(const struct walk *walk, const char *title);
