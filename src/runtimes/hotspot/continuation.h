/*
 * Mounted virtual threads. One that has parked before gets its frames back a few at a time: the
 * last on the stack returns to a barrier, and the rest are still in chunks on the Java heap.
 */
#pragma once

#include "runtimes/hotspot/frame.h"

/* Appends the frames that are on the heap to the trace. False if they can't all be read. */
bool continuation_add_frames(struct jvm *jvm, struct walk *walk, uint64_t thread);

/* Finds the carrier's innermost frame, given the sp at the barrier. */
bool continuation_find_carrier(struct jvm *jvm, struct walk *walk, uint64_t sp,
			       struct java_frame *out);
