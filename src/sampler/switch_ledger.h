/*
 * Accounting for a thread's time from perf's context switches and samples.
 *
 * The switches give every stretch its exact length. CPU time takes the stack of the latest sample.
 * A sleep takes what a tick saw during it. One that fell between two ticks takes that of the last
 * sleep of about its length that a tick did see: sleeps of one length are equally likely to be
 * seen, so those are a fair sample of the rest.
 */
#pragma once

#include "profile/timeline.h"
#include "targets/perf/record.h"

/* Lengths are classed by their power of two in microseconds. */
#define SLEEP_CLASSES 24

struct stretch {
	enum perf_switch kind;
	uint64_t length;
	struct state state;
	bool seen; /* false for a sleep that no tick saw */
};

struct switch_ledger {
	/* The user sets these two. */
	uint64_t period_ns; /* of CPU time between samples */
	bool blind_in_kernel;

	struct stretch open;
	uint64_t open_since;
	VECTOR(struct stretch) closed; /* not yet on the timeline; the last ends at open_since */

	bool sampled;
	uint32_t stack;
	uint64_t cpu_since_sample;
	uint64_t cpu_ns, kernel_ns; /* all CPU time, and the part that could not be sampled */

	int64_t ready_owed; /* the scheduler's count of waiting, less what preemptions explain */
	struct state last_seen[SLEEP_CLASSES];
	uint32_t classes_seen; /* a bit for each */
	unsigned repeats;      /* how many coming sleeps are parts of this one: */
	struct state repeated;
};

/* Starts on a thread that was seen in this state. */
void switch_ledger_begin(struct switch_ledger *ledger, uint64_t at, struct state seen);
void switch_ledger_release(struct switch_ledger *ledger);

void switch_ledger_switch(struct switch_ledger *ledger, uint64_t at, enum perf_switch kind);
void switch_ledger_sample(struct switch_ledger *ledger, uint64_t at, uint32_t stack);

/* Says what the sleep that the thread is in is for. */
void switch_ledger_see(struct switch_ledger *ledger, struct state sleep);

/* Says that the sleep just seen was broken by a stop for the thread's registers, and goes on. */
void switch_ledger_expect_stop(struct switch_ledger *ledger);

/*
 * Records the time up to now, given the growth of the scheduler's count of waiting. Unless this is
 * the last time, what the next tick may know more of is left for it.
 */
void switch_ledger_settle(struct switch_ledger *ledger, uint64_t now, uint64_t ready_ns, bool last,
			  struct timeline *timeline);
