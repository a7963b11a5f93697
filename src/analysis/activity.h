/* The second look: which threads of a live process move, and where the busy ones stay. */
#pragma once

#include "analysis/own_code.h"
#include "inspect/inspector.h"

struct activity {
	bool is_busy;
	bool has_moved;       /* it slept and woke while it was watched */
	unsigned cpu_percent; /* of one CPU; 0 if unknown */
	/* Of a busy thread: the deepest frame that was there each time. Its frame may be NULL. */
	struct own_frame steady;
	bool is_well_sampled; /* often enough for that frame to be more than chance */
};

/*
 * Watches the look's threads for up to a quarter of a second, and brings the look up to date. Gives
 * one activity per thread, which borrow from the look. The caller frees the array.
 */
struct activity *activities_watch(struct inspector *inspector, const struct look_options *options,
				  struct look *look);

/* Captures what can be had of a thread without waking or stopping it. */
void thread_peek(struct target *t, struct thread_snapshot *thread);

/* Whether a later peek finds the thread asleep in the same call as before. */
bool same_sleep(const struct arch *arch, const struct thread_snapshot *before,
		const struct thread_snapshot *after);

/* Looks at the threads again, and keeps count of all that sonde has done to them. */
void threads_look_again(struct inspector *inspector, const struct look_options *options,
			struct look_thread *const *threads, size_t count);
