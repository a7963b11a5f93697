/*
 * The CPython walker. Python's frames are a list on the heap, and each call of the evaluator runs a
 * stretch of it. That call keeps a marker on the machine stack, a shim frame or a _PyCFrame, whose
 * address tells which native frame the stretch belongs to, with no need of symbols.
 */
#include "runtimes/python/code.h"
#include "frames/unwinder.h"
#include "frames/walker.h"

#define THREADS_MAX 100000
#define READ_ATTEMPTS 8
#define NOWHERE SIZE_MAX

#define OWNED_BY_GENERATOR 1
#define OWNED_BY_EVALUATOR 3 /* and above: a shim frame */
#define REFERENCE_TAG UINT64_C(3)

struct thread_state_entry {
	uint64_t address, pthread;
	pid_t tid;
};

/* The frames that one call of the evaluator runs. */
struct stretch {
	size_t end;      /* the index after its last location */
	uint64_t marker; /* the address of a word in the evaluator's native frame */
	uint64_t link;   /* what that word held */
	size_t place;    /* the index of the native frame that the stretch goes before */
	bool certain;
};

struct python {
	struct target *target;
	struct python_layout layout;
	struct python_codes codes;
	struct remote memory; /* for what changes with every call; forgotten for each stack */
	bool threads_listed;
	VECTOR(struct thread_state_entry) threads;
	/* The stack in hand, innermost first. */
	VECTOR(const struct location *) locations;
	VECTOR(struct stretch) stretches;
	bool torn; /* its parts seem to be from different moments */
};

static void *python_open(struct target *t)
{
	struct python_layout layout;

	if (!python_layout_find(t, &layout))
		return NULL;

	struct python *python = xmalloc(sizeof(*python));

	*python = (struct python){ .target = t,
				   .layout = layout,
				   .codes = { .layout = &python->layout, .memory.target = t },
				   .memory.target = t };
	return python;
}

static void python_begin(void *state)
{
	struct python *python = state;

	python_codes_forget(&python->codes);
	remote_forget(&python->memory);
	python->threads_listed = false;
}

static void python_close(void *state)
{
	struct python *python = state;

	python_begin(python);
	vector_free(&python->threads);
	vector_free(&python->locations);
	vector_free(&python->stretches);
	free(python);
}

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

/* How many locations belong to a stretch. */
static size_t count_in_stretches(const struct python *python)
{
	return python->stretches.count ? vector_last(&python->stretches)->end : 0;
}

static void end_stretch(struct python *python, uint64_t marker)
{
	if (python->locations.count > count_in_stretches(python))
		vector_push(&python->stretches,
			    (struct stretch){ .end = python->locations.count,
					      .marker = marker,
					      .link = remote_u64(&python->memory, marker) });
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
		vector_push(&python->locations, place.location);
	else if (python->locations.count && !place.trampoline)
		python->torn = true; /* the callees are left from an earlier call in this slot */
	return place.location;
}

/* Fills locations and stretches afresh. False if the list of frames doesn't hold together. */
static bool read_stack(struct python *python, uint64_t thread)
{
	const struct python_offsets *at = &python->layout.at;
	struct remote *memory = &python->memory;

	remote_forget(memory);
	python->locations.count = python->stretches.count = 0;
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
	return !memory->failed && python->locations.count == count_in_stretches(python);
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
static void place_stretches(struct python *python, struct walk *walk)
{
	const struct trace *trace = walk->trace;
	uint64_t reached = vector_last(&trace->frames)->sp;
	size_t place = NOWHERE;

	for (size_t i = python->stretches.count; i-- > 0;) {
		struct stretch *stretch = &python->stretches.items[i];
		uint64_t link;

		if (place >= trace->frames.count && trace->end != END_OUTERMOST &&
		    stretch->marker >= reached) {
			/* The native walk ended early, but Python's frames are known anyway. */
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

static void insert_stretches(struct python *python, struct walk *walk, bool moving)
{
	const struct trace *trace = walk->trace;
	size_t next = 0, inserted = 0;

	vector_each(stretch, &python->stretches) {
		if (stretch->place == NOWHERE || stretch->place + inserted > trace->frames.count)
			return;

		size_t index = stretch->place + inserted;
		struct frame frame = { .sp = stretch->marker,
				       .walker = WALKER_PYTHON,
				       .guessed = moving || !stretch->certain,
				       .named_by_runtime = true };

		if (index < trace->frames.count) {
			const struct frame *evaluator = &trace->frames.items[index];

			frame.pc = evaluator->pc;
			frame.sp = evaluator->sp;
			frame.is_caller = evaluator->is_caller;
		}
		for (; next < stretch->end; next++, inserted++) {
			frame.location = python->locations.items[next];
			if (!walk_insert_frame(walk, index++, frame))
				return;
		}
	}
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
	place_stretches(python, walk);
	/* The native frames are from the moment of capture, and these are from now. */
	insert_stretches(python, walk,
			 thread->state == THREAD_RUNNING || thread->source == SOURCE_SAMPLED);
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

const struct walker python_walker = {
	.id = WALKER_PYTHON,
	.open = python_open,
	.close = python_close,
	.begin = python_begin,
	.finish = python_finish,
};
