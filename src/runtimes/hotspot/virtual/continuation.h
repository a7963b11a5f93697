/*
 * The frames that virtual threads keep in chunks on the Java heap. An unmounted one has them all
 * there. A mounted one gets them back a few at a time: the last on the stack returns to a barrier.
 */
#pragma once

#include "runtimes/hotspot/frame.h"

#define CONTINUATION_CLASS "jdk.internal.vm.Continuation"

/* These take a java.lang.VirtualThread that is unmounted. */

/* Fills an empty trace. */
void continuation_read_stack(struct jvm *jvm, uint64_t thread, struct trace *trace);

/* A number that changes with the contents of the innermost frames. */
uint64_t continuation_digest(struct jvm *jvm, uint64_t thread);

/* The objects that it has locked, whose monitors do not name it as owner; 0 past the last. */
uint64_t continuation_locked_object(struct jvm *jvm, uint64_t thread, unsigned index);

/* These are for the walk of a carrier, which is a JavaThread. */

/* Appends the frames that are on the heap to the trace. False if they can't all be read. */
bool continuation_add_frames(struct jvm *jvm, struct walk *walk, uint64_t thread);

/* Finds the carrier's innermost frame, given the sp at the barrier. */
bool continuation_find_carrier(struct jvm *jvm, struct walk *walk, uint64_t sp,
			       struct java_frame *out);
