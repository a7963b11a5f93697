/* CPython's frames: what each executes, its variables, and what it has on its stack of values. */
#pragma once

#include "runtimes/python/python.h"

struct python_frame {
	uint64_t address;
	struct python_place *place;
};

/* Innermost first. Each has a location. */
struct python_frames {
	struct python_frame *items;
	size_t count, capacity;
};

/* The owner byte of a frame, from 3.11 on. */
#define OWNED_BY_GENERATOR 1
#define OWNED_BY_EVALUATOR 3 /* and above: a shim frame */

/* Reads the frame through memory, and its code through the heap. */
struct python_frame python_frame_read(struct python *python, struct remote *memory,
				      uint64_t address);

/* Adds that frame and its callers, up to limit in all. False if they don't hold together. */
bool python_frames_from(struct python *python, uint64_t address, size_t limit,
			struct python_frames *out);

/* The same for all of a thread state's. */
bool python_frames_of_thread(struct python *python, uint64_t thread_state, size_t limit,
			     struct python_frames *out);

/* The value of the variable in that slot, or of that name; 0 if it has none. */
uint64_t python_frame_variable(struct python *python, struct python_frame frame, size_t slot);
uint64_t python_frame_local(struct python *python, struct python_frame frame, const char *name);

/* A slot of its stack of values, from the bottom. Above the top lie stale ones. */
uint64_t python_frame_value(struct python *python, struct python_frame frame, size_t slot);

/* Adds the context managers of the `with` blocks that it is inside. */
void python_frame_managers(struct python *python, struct python_frame frame, struct addresses *out);

enum generator_state { GENERATOR_OVER, GENERATOR_NEW, GENERATOR_SUSPENDED, GENERATOR_RUNNING };

/* Of a generator or a coroutine; anything else is over. Otherwise *frame is set. */
enum generator_state python_generator_read(struct python *python, uint64_t generator,
					   struct python_frame *frame);

/* What a suspended frame is in the middle of awaiting, or 0. */
uint64_t python_frame_awaited(struct python *python, struct python_frame frame);
