/* Telling a JVM's own machinery from the program that it runs, by a stack's names alone. */
#pragma once

#include "analysis/waits/decode.h"

struct frame_span {
	size_t first, end;
};

/*
 * The frames that are left without the JVM's way of starting a Java thread and of putting it to
 * sleep, which are the same in every stack. All of them if the stack holds no Java.
 */
struct frame_span jvm_telling_frames(const struct trace *trace, const struct wait *wait);

/* Whether it is a thread that the JVM keeps for itself, such as a collector's, with no work. */
bool jvm_thread_rests(const struct trace *trace, const struct wait *wait);

/* Whether a frame is in one of the functions through which all of a JVM's threads sleep. */
bool jvm_frame_only_sleeps(const struct frame *frame);

/* Whether a frame is in the JVM, or in the library that launches it. */
bool jvm_holds_frame(const struct frame *frame);
