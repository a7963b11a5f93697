/* What one thread does over time, as the changes that have yet to go to a sink. */
#pragma once

#include "base/vector.h"
#include "profile/profile.h"

/* Stacks and waits go by the ids that the sink gave them, and 0 is none. */
struct state {
	enum activity activity;
	uint32_t stack, wait;
	bool in_kernel;  /* on a CPU where perf can't sample: the stack is the nearest sample's */
	bool is_guessed; /* in or after a sleep that no tick saw: it is taken to be like another */
};

static inline bool state_equal(struct state a, struct state b)
{
	return a.activity == b.activity && a.stack == b.stack && a.wait == b.wait &&
	       a.in_kernel == b.in_kernel && a.is_guessed == b.is_guessed;
}

static inline bool state_is_asleep(struct state state)
{
	return state.activity != ACTIVITY_ON_CPU && state.activity != ACTIVITY_READY;
}

static inline struct state state_on_cpu(uint32_t stack)
{
	return (struct state){ .activity = ACTIVITY_ON_CPU, .stack = stack };
}

static inline struct state state_ready(uint32_t stack)
{
	return (struct state){ .activity = ACTIVITY_READY, .stack = stack };
}

struct change {
	uint64_t at;
	struct state state;
};

/* The last state lasts until the next change, so a change may be dated back as far as it. */
struct timeline {
	bool begun;
	struct change last;
	uint64_t cpu_ns; /* before the last change */
	VECTOR(struct change) unwritten;
};

static inline uint64_t timeline_cpu_until(const struct timeline *timeline, uint64_t at)
{
	bool on_cpu = timeline->begun && timeline->last.state.activity == ACTIVITY_ON_CPU;

	return timeline->cpu_ns + (on_cpu && at > timeline->last.at ? at - timeline->last.at : 0);
}

static inline void timeline_change(struct timeline *timeline, uint64_t at, struct state state)
{
	if (timeline->begun && state_equal(timeline->last.state, state))
		return;
	if (timeline->unwritten.count && at <= timeline->last.at)
		timeline->unwritten.count--; /* it would last no time */
	timeline->cpu_ns = timeline_cpu_until(timeline, at);
	timeline->begun = true;
	timeline->last = (struct change){ MAX(at, timeline->last.at), state };
	vector_push(&timeline->unwritten, timeline->last);
}
