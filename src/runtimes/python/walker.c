/*
 * The CPython walker. From 3.11 a call of the evaluator is marked by a shim frame or a _PyCFrame.
 * Before that, each frame has a call of its own.
 */
#include "frames/unwinder.h"
#include "runtimes/python/frame.h"
#include "runtimes/python/threads.h"

#define READ_ATTEMPTS 8

static void end_stretch(struct python *python, uint64_t marker)
{
	if (interpreted_is_open(&python->stack))
		interpreted_end_stretch(&python->stack, marker,
					remote_u64(&python->memory, marker));
}

static bool add_frame(struct python *python, uint64_t frame, uint8_t owner)
{
	const struct python_place *place = python_frame_read(python, &python->memory, frame).place;

	if (place->location && (place->started || owner == OWNED_BY_GENERATOR))
		vector_push(&python->stack.locations, place->location);
	else if (python->stack.locations.count && !place->trampoline)
		python->torn = true; /* the callees are left from an earlier call in this slot */
	return place->location;
}

/*
 * A frame object that has returned forgets its caller, which cuts the list short, and may be used
 * again by another. Neither has happened to the callers if the innermost still has the same one.
 */
static bool has_stood_still(struct python *python, uint64_t thread, uint64_t first)
{
	const struct python_offsets *at = &python->layout.at;
	uint64_t now = 0, caller = 0;

	if (first && !(target_read_word(python->target, thread + at->thread_frame, &now) &&
		       target_read_word(python->target, first + at->frame_previous, &caller)))
		return false;
	python->torn = first && (now != first ||
				 caller != remote_u64(&python->memory, first + at->frame_previous));
	return true;
}

/* Fills locations and stretches afresh. False if the list of frames doesn't hold together. */
static bool read_stack(struct python *python, uint64_t thread)
{
	const struct python_offsets *at = &python->layout.at;
	struct remote *memory = &python->memory;

	remote_forget(memory);
	interpreted_clear(&python->stack);
	python->torn = false;

	uint64_t cframe = remote_u64(memory, thread + at->thread_frame), frame = cframe;
	uint64_t first = frame;
	struct cycle_test cycle = { 0 };

	if (python->layout.has_cframes)
		frame = remote_u64(memory, cframe + at->cframe_frame);
	while (frame) {
		uint8_t owner = at->frame_owner ? remote_u8(memory, frame + at->frame_owner) : 0;

		if (cycle_test_fails(&cycle, frame) || cycle.steps > FRAMES_MAX)
			return false;

		if (owner >= OWNED_BY_EVALUATOR)
			end_stretch(python, frame + at->frame_previous);
		else if (!add_frame(python, frame, owner))
			return false;
		if (at->frame_is_entry && remote_u8(memory, frame + at->frame_is_entry)) {
			end_stretch(python, cframe + at->cframe_previous);
			cframe = remote_u64(memory, cframe + at->cframe_previous);
		}
		frame = remote_u64(memory, frame + at->frame_previous);
	}
	if (python_has_frame_objects(&python->layout))
		return !memory->failed && has_stood_still(python, thread, first);
	/* Each entry frame uses up a _PyCFrame, leaving the root one, which has no frame. */
	if (at->frame_is_entry && remote_u64(memory, cframe + at->cframe_frame))
		python->torn = true;
	/* A list that stops short of a marker was cut, as when a generator yields meanwhile. */
	return !memory->failed && !interpreted_is_open(&python->stack);
}

static uint64_t frame_size(const struct trace *trace, const struct frame *frame)
{
	return frame == vector_last(&trace->frames) ? 0 : frame[1].sp - frame->sp;
}

static bool is_in_evaluator(const struct python *python, const struct frame *frame)
{
	uint64_t pc = frame->pc - frame->is_caller;

	return !frame->named_by_runtime && pc >= python->layout.evaluator.start &&
	       pc < python->layout.evaluator.end;
}

/*
 * Lists the sp of each call of the evaluator. by_size also takes frames of the evaluator's size,
 * since the compiler moves its cold code out of the function.
 */
static void find_evaluator_calls(const struct python *python, const struct trace *trace,
				 bool by_size, struct addresses *calls)
{
	const struct frame *known = NULL;

	calls->count = 0;
	vector_each(frame, &trace->frames) {
		if (by_size && !known && is_in_evaluator(python, frame))
			known = frame;
	}
	vector_each(frame, &trace->frames)
		if (is_in_evaluator(python, frame) ||
		    (known && !frame->named_by_runtime && frame->module == known->module &&
		     frame_size(trace, frame) == frame_size(trace, known)))
			vector_push(calls, frame->sp);
}

/*
 * Gives each frame a call of the evaluator. A thread that runs has changed since its stack was
 * copied, so there they are matched from the outside. False if there were too few calls to be sure.
 */
static bool pair_with_calls(struct python *python, struct walk *walk)
{
	struct interpreted_stack *stack = &python->stack;
	const struct trace *trace = walk->trace;
	SCOPED(vector_drop) struct addresses calls = { 0 };
	size_t count = stack->locations.count;
	bool is_whole = trace->end == END_OUTERMOST;

	find_evaluator_calls(python, trace, false, &calls);
	if (calls.count < count)
		find_evaluator_calls(python, trace, true, &calls);

	bool is_sure = calls.count >= count || !is_whole;
	bool from_outside = is_whole && (!is_sure || walk->thread->state == THREAD_RUNNING);

	if (!calls.count && is_whole)
		vector_push(&calls, trace->frames.items[0].sp);
	for (size_t i = 0; i < count; i++) {
		size_t call = from_outside ? MAX(i + calls.count, count) - count : i;
		struct stretch stretch = { .end = i + 1,
					   .marker = call < calls.count ? calls.items[call]
									: UINT64_MAX };

		if (call < calls.count)
			walk_read_word(walk, stretch.marker, &stretch.link);
		vector_push(&stack->stretches, stretch);
	}
	return is_sure;
}

/* NULL if the native stack has none. */
static const struct frame *outermost_evaluator(const struct python *python,
					       const struct trace *trace)
{
	const struct frame *outermost = NULL;

	vector_each(frame, &trace->frames)
		if (is_in_evaluator(python, frame))
			outermost = frame;
	return outermost;
}

static void merge_stack(struct python *python, struct walk *walk, uint64_t thread_state)
{
	const struct thread_snapshot *thread = walk->thread;
	bool whole = false;

	/* What seems torn every time is real: a finalizer can run while a call is being set up. */
	for (int attempt = 0; (!whole || python->torn) && attempt < READ_ATTEMPTS; attempt++) {
		whole = read_stack(python, thread_state);
		/* A pointer into a call that has just returned leads to an empty list. */
		python->torn |= python->stack.locations.count == 0 &&
				thread->state == THREAD_RUNNING &&
				outermost_evaluator(python, walk->trace);
	}
	if (!whole) {
		interpreted_warn_unreadable(walk, "Python");
		return;
	}

	bool is_sure = !python_has_frame_objects(&python->layout) || pair_with_calls(python, walk);

	interpreted_merge(&python->stack, walk);
	vector_each(frame, &walk->trace->frames)
		frame->guessed |= !is_sure && frame->walker == walk->walker;
}

/* Without this, a running thread whose frames changed too fast would seem to run no script. */
static void mark_unread_frames(struct python *python, struct walk *walk)
{
	const struct trace *trace = walk->trace;
	const struct frame *evaluator = outermost_evaluator(python, trace);

	if (!evaluator || walk->thread->state != THREAD_RUNNING)
		return;
	vector_each(frame, &trace->frames)
		if (frame->walker == walk->walker && frame->sp >= evaluator->sp)
			return;

	struct frame mark = *evaluator;

	mark.location = location_intern(module_store_locations(python->target->modules),
					(struct location){ .function = "[unread Python frames]" });
	mark.walker = walk->walker;
	mark.guessed = mark.named_by_runtime = true;
	walk_insert_frame(walk, (size_t)(evaluator - trace->frames.items), mark);
}

static void python_finish(void *state, struct walk *walk)
{
	struct python *python = state;

	if (!walk->trace->frames.count)
		return;
	python_list_threads(python);
	vector_each(entry, &python->threads)
		if (python_state_is_of(python, entry, walk->thread))
			merge_stack(python, walk, entry->address);
	mark_unread_frames(python, walk);
}

const struct walker python_walker = { .finish = python_finish };
