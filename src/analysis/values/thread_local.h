/* Where a thread keeps its thread-local variables. */
#pragma once

#include "analysis/values/focus.h"

/* The start of image's block in the thread that is in focus. */
enum absence thread_local_block(struct focus *focus, const struct image *image, uint64_t *address);
