/* Frames caught at any instruction, which may be half built, half removed or absent. */
#pragma once

#include "runtimes/hotspot/frame.h"

/*
 * Reads the walk's current frame, which is in blob. The view is named even where no caller is found
 * and the result is false. *guessed says that the caller came from a search of the stack.
 * decoder is opened when it is first needed, and is the caller's to close.
 */
struct decoder;
bool interrupted_frame_read(struct jvm *jvm, struct walk *walk, struct decoder **decoder,
			    struct java_frame frame, struct frame_view *out, bool *guessed);
