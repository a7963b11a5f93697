/* The bounded queue that sorts records by time. */
#include "profile/perf_data/queue.h"

#define QUEUED_BYTES_MAX (256U << 20)
#define PREFETCH_BYTES 1024

struct queued_record {
	uint64_t time, serial;
	struct perf_record record; /* owns its body, unless that is lasting */
};

static int compare_records(const void *left, const void *right)
{
	const struct queued_record *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->serial, b->serial);
}

static size_t weight(const struct perf_record *record)
{
	return sizeof(struct queued_record) + record->body.left;
}

/* A sample's fields and the innermost frames of its stack come first, and the stack's size last. */
static void prefetch(struct cursor body)
{
	cursor_prefetch(body, PREFETCH_BYTES);
	__builtin_prefetch(body.at + body.left);
}

/* Delivers those up to a time, and as many more as leave at most so many bytes. */
static void deliver(struct record_queue *queue, uint64_t until, uint64_t bytes_to_keep)
{
	size_t kept = 0;

	vector_sort(&queue->records, compare_records);
	vector_each(queued, &queue->records) {
		if (queued->time > until && queue->bytes <= bytes_to_keep) {
			queue->records.items[kept++] = *queued;
			continue;
		}
		if (queued != vector_last(&queue->records))
			prefetch(queued[1].record.body);
		queue->deliver(queue->context, &queued->record);
		queue->bytes -= weight(&queued->record);
		if (!queued->record.is_lasting)
			free((void *)queued->record.body.at);
	}
	queue->records.count = kept;
}

void record_queue_add(struct record_queue *queue, const struct perf_record *record, uint64_t time)
{
	struct queued_record queued = { time, queue->added++, *record };

	if (!record->is_lasting)
		queued.record.body.at =
			memcpy(xmalloc(record->body.left), record->body.at, record->body.left);
	vector_push(&queue->records, queued);
	queue->newest = MAX(queue->newest, time);
	queue->bytes += weight(record);
	if (queue->bytes > QUEUED_BYTES_MAX)
		deliver(queue, 0, QUEUED_BYTES_MAX / 2);
}

void record_queue_end_round(struct record_queue *queue)
{
	deliver(queue, queue->newest_of_last_round, UINT64_MAX);
	queue->newest_of_last_round = queue->newest;
}

void record_queue_finish(struct record_queue *queue)
{
	deliver(queue, UINT64_MAX, 0);
	vector_free(&queue->records);
}
