/* Doubting the frames of a library that may have given its address to another. */
#pragma once

#include "frames/trace.h"
#include "targets/target.h"

/* For threads that were captured together. Set captured_at to the target's `readings` then. */
struct swap_check {
	uint64_t captured_at;
	VECTOR(const struct image *) checked;
};

static inline void swap_check_release(struct swap_check *check)
{
	vector_free(&check->checked);
}

/*
 * Marks those frames as guessed. True if the library has surely changed, so that it is worth
 * reading the mappings and capturing the thread again.
 */
bool swaps_doubt_frames(struct target *t, struct swap_check *check,
			const struct thread_snapshot *thread, struct trace *trace);
