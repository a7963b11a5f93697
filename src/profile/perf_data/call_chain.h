/* The stack of one sample: the kernel's chain, and the user's as recorded or unwound. */
#pragma once

#include "profile/perf_data/deferral.h"
#include "profile/perf_data/tasks.h"

/* Set tasks, deferred and arch; the rest starts zeroed. */
struct call_chains {
	struct tasks *tasks;
	const struct deferred_chain *deferred;
	const struct arch *arch; /* the recording machine's; NULL if sonde can't unwind for it */
	uint64_t round;          /* a JIT's files are read again when this changes */

	VECTOR(struct frame) frames;
	VECTOR(uint64_t) user_addresses;
	struct trace trace;
	uint64_t short_copies; /* stacks that went on past what perf copied */
	uint32_t copy_size;
};

void call_chains_release(struct call_chains *chains);

/* Says what was wrong with the way that the stacks were recorded. */
void call_chains_warn(const struct call_chains *chains);

/* misc is the record's. */
const struct profile_stack *call_chains_stack(struct call_chains *chains,
					      const struct perf_event_attr *attr, uint16_t misc,
					      const struct perf_sample *sample);

/* Gives the profile the sample's taken branches. */
void call_chains_add_branches(struct call_chains *chains, const struct perf_sample *sample,
			      struct profile_thread *thread, uint64_t time);
