/* The HotSpot walker, and its state for one target. */
#pragma once

#include "arch/instruction.h"
#include "runtimes/hotspot/frame.h"

/* How far the walk of one thread has got. */
struct course {
	bool started;
	uint64_t thread;          /* its JavaThread, or 0 */
	struct java_frame next;   /* the Java caller that the last step gave */
	bool next_is_whole;       /* it is known to be a complete frame */
	struct java_frame anchor; /* where the next Java run starts; sp is 0 if none is ahead */
	bool anchor_is_saved;     /* it is from the stack, so it is as old as the frames */
	size_t native_start;      /* the index of the first frame of the current native run */
};

struct hotspot {
	struct jvm *jvm;
	struct decoder *decoder;
	struct course course;
};

extern const struct walker hotspot_walker;
