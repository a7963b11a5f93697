/* Parsing the records that perf events produce, whether from a live ring or a perf.data file. */
#pragma once

#include "targets/snapshot.h"

#include <linux/perf_event.h>

struct perf_record {
	uint32_t type; /* PERF_RECORD_* */
	uint16_t misc;
	struct cursor body; /* what follows the header */
	bool is_lasting;    /* the body stays where it is until the whole file has been read */
};

/* Steps over one record. False at the end, and also, with `failed` set, on a damaged header. */
bool perf_record_next(struct cursor *records, struct perf_record *out);

/* A field that the event's sample_type leaves out is zero, or an empty cursor. */
struct perf_sample {
	uint64_t id, ip, time, address, period;
	pid_t pid, tid;
	uint32_t cpu;
	struct cursor counters;  /* laid out by the event's read_format */
	struct cursor callchain; /* a u64 each, PERF_CONTEXT_* markers included */
	struct cursor raw;
	struct cursor branches; /* three u64s each, newest first: from, to and flags */
	uint64_t user_abi;      /* PERF_SAMPLE_REGS_ABI_* */
	struct cursor user_registers;
	struct cursor user_stack; /* from the stack pointer up, as far as the kernel could copy */
};

/* The body of a PERF_RECORD_SAMPLE, which out borrows from. False if it is too short. */
bool perf_sample_parse(const struct perf_event_attr *attr, struct cursor body,
		       struct perf_sample *out);

/* The id, time, pid, tid and cpu that end any other record where the event has sample_id_all. */
bool perf_trailer_parse(const struct perf_event_attr *attr, struct cursor body,
			struct perf_sample *out);

enum perf_switch { SWITCH_IN, SWITCH_PREEMPTED, SWITCH_ASLEEP };

/* What a PERF_RECORD_SWITCH or PERF_RECORD_SWITCH_CPU_WIDE says of its thread. */
enum perf_switch perf_switch_kind(const struct perf_record *record);

/*
 * Gives thread the sample's registers, a copy of its stack and SOURCE_SAMPLED. False, with thread
 * untouched, if the sample has no user registers or they are not those of arch.
 */
bool perf_sample_snapshot(const struct perf_event_attr *attr, const struct perf_sample *sample,
			  const struct arch *arch, struct thread_snapshot *thread);

/* The same with the sample's own bytes for a stack, so the snapshot is not to be released. */
bool perf_sample_lend(const struct perf_event_attr *attr, const struct perf_sample *sample,
		      const struct arch *arch, struct thread_snapshot *thread);
