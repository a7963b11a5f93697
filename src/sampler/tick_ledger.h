/*
 * Accounting for a thread's time from what ticks saw of it and from the scheduler's counters.
 *
 * The ticks say where the time went, and the counters how much of it was spent on a CPU or waiting
 * for one. What the counters show but no tick has yet accounted for is owed to later ticks, so the
 * totals hold even if the ticks fall unevenly.
 */
#pragma once

#include "profile/timeline.h"

struct tick_ledger {
	uint64_t interval_ns; /* the mean time between ticks */
	struct state seen;    /* by the last tick */
	uint64_t seen_at;
	int64_t cpu_owed, ready_owed;
	uint64_t cpu_counted, ready_counted; /* in all */
};

/* A tick that found that the thread had run. */
struct sighting {
	uint64_t previous_tick, at;
	struct state state;        /* on a CPU, for any runnable thread */
	uint64_t cpu_ns, ready_ns; /* the counters' growth */
	uint64_t
		queued_ns; /* the part of ready_ns that ended with the look, and so has its stack */
	uint64_t paused_ns; /* the most that a stop for this look held the thread */
};

/* The first sighting's counters are since the thread's birth, which may be since the last tick. */
void tick_ledger_begin(struct tick_ledger *ledger, const struct sighting *first, bool may_be_young,
		       struct timeline *timeline);

void tick_ledger_add(struct tick_ledger *ledger, const struct sighting *sighting,
		     struct timeline *timeline);

/* Records a tick that found the thread waiting for a CPU ever since it was last seen running. */
void tick_ledger_add_queued(struct tick_ledger *ledger, uint64_t at, struct timeline *timeline);

/* Records the time from the last sighting to the timeline's end, and what is still owed. */
void tick_ledger_close(struct tick_ledger *ledger, uint64_t end, struct timeline *timeline);
