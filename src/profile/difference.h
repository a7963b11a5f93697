/* What changed between two views, which may be of different builds and lengths. */
#pragma once

#include "profile/view.h"

enum side { SIDE_BEFORE, SIDE_AFTER, SIDE_COUNT };

/* Weights are for each second of their file. */
struct changed_function {
	const char *name;
	double self[SIDE_COUNT], total[SIDE_COUNT];
	uint32_t index; /* counts the functions from 0 */
	const struct share *counted;
};

/* A call path under a thread's name. A caller comes before its callees. */
struct changed_path {
	struct changed_path *caller;       /* NULL for the thread itself */
	struct changed_function *function; /* NULL for the same */
	const char *thread;
	/* The fields above are the key. */
	double self[SIDE_COUNT];
	uint32_t index;
};

struct difference {
	struct view *views[SIDE_COUNT];
	double whole[SIDE_COUNT];
	double grain[SIDE_COUNT]; /* what one sample weighs */
	struct map functions, paths, thread_names;
	VECTOR(const struct changed_function *) ranking; /* the largest change in self time first */
};

/* Borrows the views. out is zeroed, and is to be released whatever the result. */
struct error *difference_find(struct view *before, struct view *after, struct difference *out);
void difference_release(struct difference *difference);

/* How many standard deviations of the sampling a change must pass. */
#define NOISE_DEVIATIONS 3

/* Whether the chance of where the samples fell could well explain the change. */
bool difference_is_noise(const struct difference *difference, const double weights[SIDE_COUNT]);
