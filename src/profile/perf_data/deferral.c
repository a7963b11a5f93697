/* Holding a thread's records until its deferred callers arrive. */
#include "profile/perf_data/deferral.h"

#define WAITING_BYTES_MAX (64U << 20)

static bool has_cookie(const struct perf_sample *sample)
{
	struct cursor last_two =
		cursor_at(sample->callchain, sample->callchain.left - 2 * sizeof(uint64_t));

	return cursor_u64(&last_two) == CONTEXT_USER_DEFERRED;
}

static void release(struct deferrals *deferrals, struct record_queue *queue)
{
	if (!queue)
		return;
	deferrals->bytes -= queue->bytes;
	record_queue_finish(queue);
	map_remove(&deferrals->waiting, queue);
}

static void hold(struct deferrals *deferrals, const struct perf_record *record, uint32_t tid)
{
	struct record_queue *queue = map_obtain_u64(&deferrals->waiting, tid, sizeof(*queue), NULL);

	queue->deliver = deferrals->deliver;
	queue->context = deferrals->context;
	deferrals->bytes -= queue->bytes;
	record_queue_add(queue, record, 0);
	deferrals->bytes += queue->bytes;
	if (deferrals->bytes > WAITING_BYTES_MAX)
		deferrals_finish(deferrals);
}

void deferrals_add(struct deferrals *deferrals, const struct perf_record *record,
		   const struct perf_sample *sample)
{
	uint32_t type = record->type, tid = (uint32_t)sample->tid;
	struct record_queue *queue = map_find_u64(&deferrals->waiting, tid);
	struct cursor body = record->body;

	if (type == RECORD_DEFERRED_CHAIN) {
		deferrals->chain.cookie = cursor_u64(&body);

		uint64_t count = cursor_u64(&body);

		deferrals->chain.addresses =
			cursor_slice(&body, MIN(count, UINT16_MAX) * sizeof(uint64_t));
		release(deferrals, queue);
		deferrals->chain = (struct deferred_chain){ 0 };
	} else if (has_cookie(sample) ||
		   (queue && (type == PERF_RECORD_SAMPLE || type == PERF_RECORD_SWITCH ||
			      type == PERF_RECORD_SWITCH_CPU_WIDE))) {
		hold(deferrals, record, tid);
	} else {
		/* After either, the thread never returns to those callers. */
		if (type == PERF_RECORD_EXIT ||
		    (type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC)))
			release(deferrals, queue);
		deferrals->deliver(deferrals->context, record);
	}
}

void deferrals_finish(struct deferrals *deferrals)
{
	for (struct record_queue *queue; (queue = map_first(&deferrals->waiting));)
		release(deferrals, queue);
	map_free(&deferrals->waiting);
}
