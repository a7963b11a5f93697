/* Finding asyncio's tasks, and following each one's chain of awaits. */
#include "base/names.h"
#include "runtimes/python/tasks.h"
#include "runtimes/python/threads.h"

#define FUTURE_PENDING 0
#define FUTURE_LOOP 0 /* the word after the header */
#define WRAPPERS_MAX 8

/* From 3.14: the words of the section in which _asyncio gives its own offsets. */
enum { DEBUG_TASK_NODE = 6, DEBUG_INTERPRETER_LIST = 8, DEBUG_THREAD_LIST = 12, DEBUG_WORDS };

/* A task in C is a future, and then these words. From 3.13 a word of flags comes between. */
enum { TASK_AWAITED, TASK_COROUTINE, TASK_NAME, TASK_WORDS };

static bool read_debug_words(struct python *python, uint64_t words[DEBUG_WORDS])
{
	struct address_space *space = python->target->space;
	const struct image *image =
		address_space_find_image(space, "_asyncio.")
			?: address_space_image_at(space, python->layout.code_type);
	uint64_t address, size;

	return image && module_section(image->module, ".AsyncioDebug", &address, &size) &&
	       remote_read(&python->heap.memory, address + image->bias, words,
			   DEBUG_WORDS * PYTHON_WORD);
}

/* Each node of the ring points on and then back, and only a ring that is whole does both. */
static bool add_ring(struct python *python, uint64_t head, uint64_t node_offset,
		     struct addresses *tasks)
{
	struct remote *memory = &python->heap.memory;

	for (uint64_t node = head; tasks->count <= TASKS_MAX;) {
		uint64_t next = remote_u64(memory, node);

		if (!next || remote_u64(memory, next + PYTHON_WORD) != node)
			return false;
		if (next == head)
			break;
		vector_push(tasks, next - node_offset);
		node = next;
	}
	return true;
}

/* Each thread has a ring of its tasks, and an interpreter has those of threads that have ended. */
static bool add_rings(struct python *python, uint64_t interpreter, struct addresses *tasks)
{
	uint64_t words[DEBUG_WORDS];

	if (!read_debug_words(python, words))
		return !python_module(python, interpreter, "_asyncio");

	uint64_t node = words[DEBUG_TASK_NODE];
	bool is_whole = add_ring(python, interpreter + words[DEBUG_INTERPRETER_LIST], node, tasks);

	vector_each(state, &python->threads)
		if (state->interpreter == interpreter)
			is_whole &= add_ring(python, state->address + words[DEBUG_THREAD_LIST],
					     node, tasks);
	return is_whole;
}

static bool add_weak_set(struct python_heap *heap, uint64_t weak_set, struct addresses *tasks)
{
	uint64_t set = python_attribute(heap, weak_set, "data");
	size_t first = tasks->count;

	heap->memory.failed = false;
	python_items(heap, set, TASKS_MAX + 1, tasks);
	for (size_t i = first; i < tasks->count; i++)
		tasks->items[i] = python_field(heap, tasks->items[i], 0);
	return set && !heap->memory.failed;
}

bool asyncio_find(struct python *python, struct addresses *tasks)
{
	struct python_heap *heap = &python->heap;
	unsigned minor = python->layout.minor;
	bool is_whole = true;

	python_list_threads(python);
	vector_each(interpreter, &python->interpreters) {
		uint64_t module = python_module(python, *interpreter, "asyncio.tasks");
		uint64_t weak_set = python_attribute(
			heap, module, minor >= 12 ? "_scheduled_tasks" : "_all_tasks");

		if (!weak_set)
			continue;
		is_whole &= add_weak_set(heap, weak_set, tasks);
		python_items(heap, python_attribute(heap, module, "_eager_tasks"), TASKS_MAX,
			     tasks);
		if (minor >= 14)
			is_whole &= add_rings(python, *interpreter, tasks);
	}
	return is_whole;
}

bool asyncio_is_pending(struct python *python, uint64_t future)
{
	struct python_heap *heap = &python->heap;

	if (!python_base_named(heap, future, "_asyncio.Future")) {
		uint64_t state = python_attribute(heap, future, "_state");

		/* One that is written in Python has its class's state until it is done. */
		return python_base_named(heap, future, "Future") &&
		       (!state || python_string_is(heap, state, "PENDING"));
	}
	return remote_u32(&heap->memory, future + python->layout.at.future_state) == FUTURE_PENDING;
}

uint64_t asyncio_loop_thread(struct python *python, uint64_t task)
{
	struct python_heap *heap = &python->heap;
	uint64_t loop = python_base_named(heap, task, "_asyncio.Future")
				? python_field(heap, task, FUTURE_LOOP)
				: python_attribute(heap, task, "_loop");
	int64_t pthread = 0;

	python_integer(heap, python_attribute(heap, loop, "_thread_id"), &pthread);
	return (uint64_t)pthread;
}

static bool read_fields(struct python_heap *heap, uint64_t task, uint64_t fields[TASK_WORDS])
{
	const struct python_type *future = python_base_named(heap, task, "_asyncio.Future");

	if (future)
		return python_base_named(heap, task, "_asyncio.Task") &&
		       remote_read(&heap->memory,
				   task + future->size +
					   (heap->layout->minor >= 13 ? PYTHON_WORD : 0),
				   fields, TASK_WORDS * PYTHON_WORD);
	fields[TASK_AWAITED] = python_attribute(heap, task, "_fut_waiter");
	fields[TASK_COROUTINE] = python_attribute(heap, task, "_coro");
	fields[TASK_NAME] = python_attribute(heap, task, "_name");
	return fields[TASK_COROUTINE];
}

/* Steps through what `async for` and __await__ put before a coroutine. */
static uint64_t unwrap(struct python_heap *heap, uint64_t awaited)
{
	static const char *const wrappers[] = { "async_generator_asend", "async_generator_athrow",
						"coroutine_wrapper", "anext_awaitable", NULL };

	for (int i = 0;
	     i < WRAPPERS_MAX && names_find(wrappers, python_type_of(heap, awaited)->name) >= 0;
	     i++)
		awaited = python_field(heap, awaited, 0);
	return awaited;
}

static void follow_awaits(struct python *python, struct python_frame frame,
			  struct python_task *task)
{
	struct python_frames *frames = &task->frames;
	enum generator_state state = GENERATOR_SUSPENDED;

	while (state == GENERATOR_SUSPENDED && frames->count < TASK_FRAMES_MAX) {
		vector_push(frames, frame);
		state = python_generator_read(
			python, unwrap(&python->heap, python_frame_awaited(python, frame)), &frame);
	}
	task->is_whole = state == GENERATOR_OVER;
	for (size_t low = 0, high = frames->count; low + 1 < high--; low++) {
		frame = frames->items[low];
		frames->items[low] = frames->items[high];
		frames->items[high] = frame;
	}
}

/* A task that runs is the inner part of some thread's stack. */
static void find_carrier(struct python *python, struct python_frame root, struct python_task *task)
{
	python_list_threads(python);
	vector_each(state, &python->threads) {
		task->frames.count = 0;
		python_frames_of_thread(python, state->address, TASK_FRAMES_MAX, &task->frames);
		for (size_t i = 0; i < task->frames.count; i++)
			if (task->frames.items[i].address == root.address) {
				task->frames.count = i + 1;
				task->carrier = state->tid;
				return;
			}
	}
	task->frames.count = 0;
	vector_push(&task->frames, root);
}

void asyncio_read(struct python *python, struct python_task *task)
{
	uint64_t fields[TASK_WORDS];
	struct python_frame root;

	if (!asyncio_is_pending(python, task->address) ||
	    !read_fields(&python->heap, task->address, fields))
		return;
	task->name = fields[TASK_NAME];
	task->is_whole = python_type_of(&python->heap, fields[TASK_COROUTINE])->address;
	task->awaited = asyncio_is_pending(python, fields[TASK_AWAITED]) ? fields[TASK_AWAITED] : 0;
	task->state = task->awaited ? TASK_WAITING : TASK_READY;
	switch (python_generator_read(python, unwrap(&python->heap, fields[TASK_COROUTINE]),
				      &root)) {
	case GENERATOR_OVER: /* or compiled, as by Cython, and so without frames */
		break;
	case GENERATOR_NEW:
		vector_push(&task->frames, root);
		break;
	case GENERATOR_SUSPENDED:
		follow_awaits(python, root, task);
		break;
	case GENERATOR_RUNNING:
		task->state = TASK_RUNNING;
		task->awaited = 0;
		find_carrier(python, root, task);
	}
}
