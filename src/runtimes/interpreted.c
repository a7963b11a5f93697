/* Finding the place of an interpreter's frames among the native ones. */
#include "runtimes/interpreted.h"

#define NOWHERE SIZE_MAX

void interpreted_release(struct interpreted_stack *stack)
{
	vector_free(&stack->locations);
	vector_free(&stack->stretches);
}

bool interpreted_is_open(const struct interpreted_stack *stack)
{
	return stack->locations.count >
	       (stack->stretches.count ? vector_last(&stack->stretches)->end : 0);
}

void interpreted_end_stretch(struct interpreted_stack *stack, uint64_t marker, uint64_t link)
{
	if (interpreted_is_open(stack))
		vector_push(&stack->stretches, (struct stretch){ .end = stack->locations.count,
								 .marker = marker,
								 .link = link });
}

/* The index of the native frame below limit whose part of the stack holds address, or NOWHERE. */
static size_t frame_holding(const struct trace *trace, size_t limit, uint64_t address)
{
	const struct frame *frames = trace->frames.items;

	for (size_t i = MIN(limit, trace->frames.count - 1); i-- > 0;)
		if (frames[i].sp <= address && address < frames[i + 1].sp && !frames[i].is_signal)
			return i;
	return NOWHERE;
}

/*
 * Finds each stretch's native frame, from the outermost in. A stretch that began after the stack
 * was copied has none, and stays with its caller: dropping it would bias a profile against
 * callbacks and generators.
 */
static void place_stretches(struct interpreted_stack *stack, struct walk *walk)
{
	const struct trace *trace = walk->trace;
	uint64_t reached = vector_last(&trace->frames)->sp;
	size_t place = NOWHERE;

	for (size_t i = stack->stretches.count; i-- > 0;) {
		struct stretch *stretch = &stack->stretches.items[i];
		uint64_t link;

		if (place >= trace->frames.count && trace->end != END_OUTERMOST &&
		    stretch->marker >= reached) {
			/* The native walk ended early, but these frames are known. */
			stretch->place = place = trace->frames.count;
			stretch->certain = true;
			continue;
		}

		size_t holder =
			frame_holding(trace, place == NOWHERE ? place : place + 1, stretch->marker);

		stretch->certain = holder != NOWHERE &&
				   walk_read_word(walk, stretch->marker, &link) &&
				   link == stretch->link;
		if (stretch->certain)
			place = holder;
		stretch->place = place;
	}
}

static void insert_stretches(struct interpreted_stack *stack, struct walk *walk, bool moving)
{
	const struct trace *trace = walk->trace;
	size_t next = 0, inserted = 0;

	vector_each(stretch, &stack->stretches) {
		if (stretch->place == NOWHERE || stretch->place + inserted > trace->frames.count)
			return;

		size_t index = stretch->place + inserted;
		struct frame frame = { .sp = stretch->marker,
				       .walker = walk->walker,
				       .guessed = moving || !stretch->certain,
				       .named_by_runtime = true };

		if (index < trace->frames.count) {
			const struct frame *evaluator = &trace->frames.items[index];

			frame.pc = evaluator->pc;
			frame.sp = evaluator->sp;
			frame.is_caller = evaluator->is_caller;
		}
		for (; next < stretch->end; next++, inserted++) {
			frame.location = stack->locations.items[next];
			if (!walk_insert_frame(walk, index++, frame))
				return;
		}
	}
}

void interpreted_merge(struct interpreted_stack *stack, struct walk *walk)
{
	const struct thread_snapshot *thread = walk->thread;

	place_stretches(stack, walk);
	/* The native frames are from the moment of capture, and these are from now. */
	insert_stretches(stack, walk,
			 thread->state == THREAD_RUNNING || thread->source == SOURCE_SAMPLED);
}

void interpreted_warn_unreadable(const struct walk *walk, const char *title)
{
	warnings_add(walk->target->warnings, WARNING_RUNTIME_UNREADABLE,
		     "the %s frames of thread %d were changing or are damaged, so only its native "
		     "frames are shown",
		     title, walk->thread->tid);
}
