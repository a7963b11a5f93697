/* Greenlets, which are on no list but the collector's, among all other objects. */
#include "runtimes/python/tasks.h"
#include "runtimes/python/threads.h"

#define GENERATIONS 3
#define GENERATION_SIZE 24
#define LINKS_SIZE 16 /* before each object */
#define LINK_FLAGS UINT64_C(3)
#define OBJECTS_MAX (16 << 20)

/* The words after the header: of a greenlet, and from 3.11 of a frame object. */
#define GREENLET_STATE 2
#define FRAME_OBJECT_FRAME 1
/* The state is private to each release, but only its top frame is a frame among these words. */
#define STATE_WORDS 16

struct search {
	struct python *python;
	uint64_t heads[GENERATIONS + 1];
	struct map types; /* bool: whether it is a greenlet's */
	size_t objects;
	struct addresses *found;
};

static bool is_greenlet(struct search *search, uint64_t object)
{
	struct python_heap *heap = &search->python->heap;
	uint64_t type = remote_u64(&heap->memory, object + heap->layout->at.object_type);
	bool added;
	bool *known = map_obtain_u64(&search->types, type, sizeof(*known), &added);

	if (added)
		*known = python_base_named(heap, object, "greenlet.greenlet");
	return *known;
}

/* A collection moves objects from one list to another, so any head ends the walk. */
static bool search_list(struct search *search, uint64_t head)
{
	struct cycle_test cycle = { 0 };
	uint64_t node = head;

	while (search->objects++ < OBJECTS_MAX) {
		node = remote_u64(&search->python->heap.memory, node) & ~LINK_FLAGS;
		for (size_t i = 0; i < ARRAY_SIZE(search->heads); i++)
			if (node == search->heads[i])
				return node == head;
		if (!node || cycle_test_fails(&cycle, node))
			return false;
		if (is_greenlet(search, node + LINKS_SIZE))
			vector_push(search->found, node + LINKS_SIZE);
	}
	return false;
}

bool greenlets_find(struct python *python, struct addresses *tasks)
{
	const struct python_layout *layout = &python->layout;
	struct search search = { .python = python, .found = tasks };
	bool is_whole = true;

	if (!address_space_find_image(python->target->space, "_greenlet."))
		return true;
	if (!layout->at.collector_lists) {
		target_note_blind_spot(python->target, WARNING_UNKNOWN_RUNTIME,
				       "greenlets can't be listed in a free-threaded Python");
		return true;
	}
	python_list_threads(python);
	vector_each(interpreter, &python->interpreters) {
		uint64_t base = layout->minor == 8 ? layout->runtime : *interpreter;

		for (uint64_t i = 0; i < GENERATIONS; i++)
			search.heads[i] = base + layout->at.collector_lists + i * GENERATION_SIZE;
		search.heads[GENERATIONS] = base + layout->at.collector_permanent;
		for (size_t i = 0; i < ARRAY_SIZE(search.heads); i++)
			is_whole &= search_list(&search, search.heads[i]);
	}
	map_free(&search.types);
	return is_whole;
}

/* One that runs is its thread's stack, and has no top frame. Nor has one that is new or over. */
void greenlet_read(struct python *python, struct python_task *task)
{
	struct python_heap *heap = &python->heap;

	if (!python_base_named(heap, task->address, "greenlet.greenlet"))
		return;

	uint64_t state = python_field(heap, task->address, GREENLET_STATE);

	for (uint64_t i = 0; state && i < STATE_WORDS; i++) {
		uint64_t frame = remote_u64(&heap->memory, state + i * PYTHON_WORD);

		if (!python_is(heap, frame, "frame"))
			continue;
		if (!python_has_frame_objects(&python->layout))
			frame = python_field(heap, frame, FRAME_OBJECT_FRAME);
		task->state = TASK_WAITING;
		task->name = python_attribute(heap, task->address, "name");
		task->is_whole =
			python_frames_from(python, frame, TASK_FRAMES_MAX, &task->frames) &&
			task->frames.count < TASK_FRAMES_MAX;
		return;
	}
}
