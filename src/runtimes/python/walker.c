/* The CPython walker. A call of the evaluator is marked by a shim frame or a _PyCFrame. */
#include "runtimes/python/python.h"

#include "frames/unwinder.h"

#define THREADS_MAX 100000
#define READ_ATTEMPTS 8

#define OWNED_BY_GENERATOR 1
#define OWNED_BY_EVALUATOR 3 /* and above: a shim frame */
#define REFERENCE_TAG UINT64_C(3)

static bool first_visit(struct map *seen, uint64_t address)
{
	bool added = false;

	if (address && map_count(seen) < THREADS_MAX)
		map_obtain_u64(seen, address, 0, &added);
	return added;
}

static void list_threads(struct python *python)
{
	const struct python_offsets *at = &python->layout.at;
	struct remote *memory = &python->memory;
	SCOPED(map_free) struct map seen = { 0 };
	uint64_t interpreter =
		remote_u64(memory, python->layout.runtime + at->runtime_interpreters);

	python->threads.count = 0;
	python->threads_listed = true;
	for (; first_visit(&seen, interpreter);
	     interpreter = remote_u64(memory, interpreter + at->interpreter_next)) {
		uint64_t thread = remote_u64(memory, interpreter + at->interpreter_threads);

		for (; first_visit(&seen, thread);
		     thread = remote_u64(memory, thread + at->thread_next)) {
			pid_t tid = (pid_t)remote_u32(memory, thread + at->thread_tid);

			vector_push(
				&python->threads,
				(struct thread_state_entry){
					.address = thread,
					.pthread = remote_u64(memory, thread + at->thread_pthread),
					.tid = tid ? target_own_id(python->target, tid) : 0 });
		}
	}
	if (memory->failed)
		warnings_add(python->target->warnings, WARNING_RUNTIME_UNREADABLE,
			     "Python's list of threads was changing or is damaged, so some "
			     "threads may show only native frames");
}

static void end_stretch(struct python *python, uint64_t marker)
{
	if (interpreted_is_open(&python->stack))
		interpreted_end_stretch(&python->stack, marker,
					remote_u64(&python->memory, marker));
}

static bool add_frame(struct python *python, uint64_t frame, uint8_t owner)
{
	const struct python_offsets *at = &python->layout.at;
	struct remote *memory = &python->memory;
	struct python_position position = {
		.code = remote_u64(memory, frame + at->frame_code) & ~REFERENCE_TAG,
		.instruction = remote_u64(memory, frame + at->frame_instruction),
		.copy_index =
			at->code_copies ? remote_u32(memory, frame + at->frame_copy_index) : 0,
	};
	struct python_place place = python_codes_locate(&python->codes, position);

	if (place.location && (place.started || owner == OWNED_BY_GENERATOR))
		vector_push(&python->stack.locations, place.location);
	else if (python->stack.locations.count && !place.trampoline)
		python->torn = true; /* the callees are left from an earlier call in this slot */
	return place.location;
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
	uint64_t milestone = 0;

	if (python->layout.has_cframes)
		frame = remote_u64(memory, cframe + at->cframe_frame);
	for (size_t count = 1; frame; count++) {
		uint8_t owner = remote_u8(memory, frame + at->frame_owner);

		/* Brent's test: a cycle soon comes back to the frame at some power of two. */
		if (frame == milestone || count > FRAMES_MAX)
			return false;
		if (powerof2(count))
			milestone = frame;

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
	/* Each entry frame uses up a _PyCFrame, leaving the root one, which has no frame. */
	if (at->frame_is_entry && remote_u64(memory, cframe + at->cframe_frame))
		python->torn = true;
	/* A list that stops short of a marker was cut, as when a generator yields meanwhile. */
	return !memory->failed && !interpreted_is_open(&python->stack);
}

static void merge_stack(struct python *python, struct walk *walk, uint64_t thread_state)
{
	const struct thread_snapshot *thread = walk->thread;
	bool whole = false;

	/* What seems torn every time is real: a finalizer can run while a call is being set up. */
	for (int attempt = 0; (!whole || python->torn) && attempt < READ_ATTEMPTS; attempt++)
		whole = read_stack(python, thread_state);
	if (!whole) {
		warnings_add(python->target->warnings, WARNING_RUNTIME_UNREADABLE,
			     "the Python frames of thread %d were changing or are damaged, so only "
			     "its native frames are shown",
			     thread->tid);
		return;
	}
	interpreted_merge(&python->stack, walk);
}

static void python_finish(void *state, struct walk *walk)
{
	struct python *python = state;
	const struct thread_snapshot *thread = walk->thread;

	if (!walk->trace->frames.count)
		return;
	if (!python->threads_listed)
		list_threads(python);
	/*
	 * A thread has a state in each interpreter that it has entered. The pthread finds it in a
	 * core that was written from another pid namespace, whose ids are not the target's.
	 */
	vector_each(entry, &python->threads)
		if (entry->tid == thread->tid ||
		    (thread->thread_pointer && entry->pthread == thread->thread_pointer))
			merge_stack(python, walk, entry->address);
}

const struct walker python_walker = { .finish = python_finish };
