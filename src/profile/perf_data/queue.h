/*
 * Putting records in the order of their times. perf empties each CPU's buffer in turn, and marks
 * the end of each round: nothing that follows is older than the newest of the round before.
 */
#pragma once

#include "targets/perf/record.h"

typedef void record_fn(void *context, const struct perf_record *record);

/* Set deliver and context; the rest starts zeroed. */
struct record_queue {
	record_fn *deliver;
	void *context;

	VECTOR(struct queued_record) records;
	uint64_t added, bytes;
	uint64_t newest, newest_of_last_round;
};

/* Keeps the record. Where rounds are missing or huge, the older half is delivered early. */
void record_queue_add(struct record_queue *queue, const struct perf_record *record, uint64_t time);

void record_queue_end_round(struct record_queue *queue);

/* Delivers what is left, and frees it. */
void record_queue_finish(struct record_queue *queue);
