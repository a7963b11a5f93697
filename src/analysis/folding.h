/* Telling a runtime's own machinery from the program that it runs, by the roles of the frames. */
#pragma once

#include "runtimes/runtime.h"

struct frame_span {
	size_t first, end;
	const char *title; /* of the runtime whose frames lie outside it; NULL if none do */
};

/*
 * The frames that are left without a runtime's way of starting a task and of putting it to sleep,
 * which are the same in every stack.
 */
struct frame_span task_telling_frames(const struct task *task);

/* The title of the runtime that keeps this thread for itself and has no work for it; or NULL. */
const char *task_keeper(const struct task *task);
