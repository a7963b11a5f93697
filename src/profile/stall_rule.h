/*
 * What a stall is, for `watch` and for reports alike: a thread that stays blocked in one wait, or
 * an event loop that one callback keeps from its poll, on a CPU or off it.
 */
#pragma once

#include "profile/timeline.h"

/*
 * The rule goes by states whose stack and wait are these marks, which hold all that it needs to
 * know of them. The trace is named. main_module may be NULL.
 */
uint32_t stall_mark_stack(struct landmarks *landmarks, const struct module *main_module,
			  const struct trace *trace);
uint32_t stall_mark_wait(const struct wait *wait);

/* Follows one thread. Starts zeroed. */
struct stall_tracker {
	bool is_open, is_of_loop;
	uint64_t start, until;  /* of the open stall, as far as it is known to have lasted */
	uint64_t excused_until; /* the user may set it: until then, sonde itself may wake the thread
				 */

	bool has_begun, has_idled;
	unsigned polls; /* the evidence that it is an event loop */
	struct state state;
	uint64_t counted_to;
	uint32_t wait, loop, callback; /* that the open stall is in */
	uint64_t for_ns, against_ns;   /* its time there, and elsewhere */
};

struct stall_span {
	uint64_t start, end;
	bool is_of_loop;
};

/*
 * Each is true if it ends a stall, however short, which it then gives. The first lets the thread's
 * state last until now, and is to be called before the second, which changes the state.
 */
bool stall_tracker_advance(struct stall_tracker *tracker, uint64_t now, struct stall_span *ended);
bool stall_tracker_see(struct stall_tracker *tracker, uint64_t at, struct state state,
		       struct stall_span *ended);

/* The same for the end of the thread, or of what is known of it. */
bool stall_tracker_close(struct stall_tracker *tracker, uint64_t at, struct stall_span *ended);

/* Whether a thread that is found in this state is still in the open stall. */
bool stall_tracker_holds(const struct stall_tracker *tracker, struct state state);
