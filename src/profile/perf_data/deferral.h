/*
 * With `--call-graph fp,defer` a sample has a cookie in place of the user's callers, which come in
 * a later record, when the thread leaves the kernel. Until then its samples and switches wait here.
 */
#pragma once

#include "base/map.h"
#include "profile/perf_data/queue.h"

/* PERF_RECORD_CALLCHAIN_DEFERRED and PERF_CONTEXT_USER_DEFERRED, which older headers lack. */
#define RECORD_DEFERRED_CHAIN 22
#define CONTEXT_USER_DEFERRED ((uint64_t)-640)

struct deferred_chain {
	uint64_t cookie;
	struct cursor addresses; /* a u64 each */
};

/* Set deliver and context; the rest starts zeroed. */
struct deferrals {
	record_fn *deliver;
	void *context;
	struct deferred_chain chain; /* while the records that waited for it are delivered */

	struct map waiting; /* of struct record_queue, by thread */
	uint64_t bytes;
};

/* Delivers the record, now or later, and in order within its thread. sample is its parsing. */
void deferrals_add(struct deferrals *deferrals, const struct perf_record *record,
		   const struct perf_sample *sample);

/* Delivers what is left, without its callers. */
void deferrals_finish(struct deferrals *deferrals);
