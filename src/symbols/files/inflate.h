/* Inflating a group of ELF sections, on two cores, and in the background if there is time. */
#pragma once

#include "base/cursor.h"
#include "base/vector.h"

#include <pthread.h>
#include <stdatomic.h>

struct packed {
	uint32_t format; /* ELFCOMPRESS_* */
	struct cursor bytes;
	uint64_t size; /* once inflated */
	void *space;   /* inflation_add's */
};

/* A zeroed one is empty. It must not move once started. */
struct inflation {
	VECTOR(struct packed) sections;
	atomic_size_t next; /* the first section that no thread has taken */
	atomic_bool failed;
	pthread_t helper;
	bool is_started, has_helper;
};

/* Gives the space that the section will fill, all zeros until then; or NULL and a problem. */
void *inflation_add(struct inflation *inflation, struct packed packed, const char **problem);

/* Sets a thread to work, if there is enough of it. */
void inflation_start(struct inflation *inflation);

/* Joins in the work and waits for its end. False if a section is corrupt. */
bool inflation_finish(struct inflation *inflation);

void inflation_free(struct inflation *inflation);
