/* Applying the rule for stalls to each thread's spans. */
#include "profile/stalls.h"

#include "base/duration.h"
#include "profile/contention.h"
#include "profile/stall_rule.h"

struct finder {
	struct landmarks landmarks;
	struct trace trace;
	struct stall_list stalls;
	uint64_t *stack_marks; /* by the stack's index, with the bit above set once it is known */
};

static uint32_t mark_stack(struct finder *finder, const struct profile_stack *stack)
{
	uint64_t *mark = &finder->stack_marks[stack->index];

	if (!*mark) {
		profile_stack_trace(stack, &finder->trace);
		finder->trace.end = stack->is_cut ? END_NO_UNWIND_INFO : END_OUTERMOST;
		*mark = UINT64_C(1) << 32 |
			stall_mark_stack(&finder->landmarks, NULL, &finder->trace);
	}
	return (uint32_t)*mark;
}

static void add_stall(struct finder *finder, const struct profile_thread *thread,
		      struct stall_span span)
{
	if (span.end - span.start >= STALL_MIN_NS)
		vector_push(&finder->stalls, (struct stall){ .thread = thread,
							     .start = span.start,
							     .duration = span.end - span.start,
							     .is_of_loop = span.is_of_loop });
}

static void track(struct finder *finder, const struct profile_thread *thread)
{
	struct stall_tracker tracker = { 0 };
	struct stall_span ended;

	vector_each(span, &thread->spans) {
		const struct cost *cost = span->cost;
		uint64_t end = span->start + span->amount;
		struct state state = { .activity = cost->activity, .is_guessed = cost->is_guessed };

		state.stack = cost->stack ? mark_stack(finder, cost->stack) : 0;
		state.wait = stall_mark_wait(cost->wait);
		if (stall_tracker_see(&tracker, span->start, state, &ended))
			add_stall(finder, thread, ended);
		if (stall_tracker_advance(&tracker, end, &ended))
			add_stall(finder, thread, ended);
		if ((span == vector_last(&thread->spans) || span[1].start > end) &&
		    stall_tracker_close(&tracker, end, &ended))
			add_stall(finder, thread, ended);
	}
}

/* Of the call path that the thread spent most of the stall in, the longest span's. */
static const struct cost *chief_cost(struct view *view, const struct profile_thread *thread,
				     const struct stall *stall)
{
	SCOPED(map_free) struct map paths = { 0 };
	const struct moment *floor = vector_floor(&thread->spans, start, stall->start);
	uint64_t end = stall->start + stall->duration;
	struct part {
		uint64_t time, longest;
		const struct cost *cost;
	} best = { 0 };

	for (size_t i = floor ? (size_t)(floor - thread->spans.items) : 0;
	     i < thread->spans.count && thread->spans.items[i].start < end; i++) {
		const struct moment *span = &thread->spans.items[i];
		uint64_t from = MAX(span->start, stall->start);
		uint64_t time = MAX(MIN(span->start + span->amount, end), from) - from;
		struct part *part =
			map_obtain_u64(&paths, (uintptr_t)path_of(&view->paths, span->cost->stack),
				       sizeof(*part), NULL);

		part->time += time;
		if (time > part->longest)
			*part = (struct part){ part->time, time, span->cost };
		if (part->time > best.time)
			best = *part;
	}
	return best.cost;
}

static int compare_stalls(const void *left, const void *right)
{
	const struct stall *a = left, *b = right;

	return COMPARE(b->duration, a->duration)
		       ?: COMPARE(a->start, b->start) ?: COMPARE(a->thread->tid, b->thread->tid);
}

struct stall_list stalls_find(struct view *view, size_t limit)
{
	struct finder finder = {
		.stack_marks = xcalloc(map_count(&view->profile->stacks.stacks), sizeof(uint64_t)),
	};

	vector_each(row, &view->threads)
		track(&finder, row->thread);
	vector_sort(&finder.stalls, compare_stalls);
	finder.stalls.found = finder.stalls.count;
	finder.stalls.count = MIN(finder.stalls.count, limit);
	vector_each(stall, &finder.stalls) {
		stall->cost = chief_cost(view, stall->thread, stall);
		stall->place = own_function(view, stall->cost->stack);

		const struct profile_thread *holder = contention_holder(view->profile, stall->cost);

		stall->holder = holder ? chief_cost(view, holder, stall) : NULL;
	}
	free(finder.stack_marks);
	landmarks_release(&finder.landmarks);
	trace_release(&finder.trace);
	return finder.stalls;
}
