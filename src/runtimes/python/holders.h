/* Who holds a lock that records no owner: whoever is inside a `with` block of it. */
#pragma once

#include "runtimes/python/frame.h"

struct python_holding {
	uint64_t holder; /* a tid or a task's address; 0 if several seem to hold it */
	enum evidence evidence;
};

/* Notes in holdings, by lock, all that those frames hold. */
void python_note_holdings(struct python *python, const struct python_frames *frames,
			  uint64_t holder, struct map *holdings);

/* The thread that is inside a block of that lock. NULL if none is. */
const struct python_holding *python_thread_holding(struct python *python, uint64_t lock);

/* The variable or attribute by which those frames know an object, or NULL. */
const char *python_name_lock(struct python *python, const struct python_frames *frames,
			     uint64_t lock);
