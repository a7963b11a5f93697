/* Listing thread states, and matching them to the kernel's threads and to threading's. */
#include "runtimes/python/threads.h"

#include "base/duration.h"
#include "targets/thread_block.h"

#define THREADS_MAX 100000
/* The sampler asks for names at every tick, and they seldom change. */
#define NAMES_LAST_NS (500 * NS_PER_MS)

static bool first_visit(struct map *seen, uint64_t address)
{
	bool added = false;

	if (address && map_count(seen) < THREADS_MAX)
		map_obtain_u64(seen, address, 0, &added);
	return added;
}

/* The kernel's id, from the C library's block for a living thread. */
static pid_t id_of_pthread(struct python *python, uint64_t pthread)
{
	if (!python->tid_offset &&
	    !thread_block_id_offset(python->target, pthread, &python->tid_offset))
		return (pid_t)thread_block_id_of_pthread(python->target, pthread);
	return (pid_t)remote_u32(&python->heap.memory, pthread + (uint64_t)python->tid_offset);
}

static struct thread_state_entry read_state(struct python *python, uint64_t interpreter,
					    uint64_t address)
{
	const struct python_offsets *at = &python->layout.at;
	struct remote *memory = &python->memory;
	uint64_t pthread = remote_u64(memory, address + at->thread_pthread);
	const pid_t *outer = map_find_u64(&python->outer_tids, pthread);
	pid_t tid = at->thread_tid ? (pid_t)remote_u32(memory, address + at->thread_tid)
				   : id_of_pthread(python, pthread);

	if (outer)
		tid = *outer;
	else if (tid)
		tid = target_own_id(python->target, tid);
	return (struct thread_state_entry){ address, interpreter, pthread, tid };
}

void python_list_threads(struct python *python)
{
	if (python->threads_listed)
		return;

	const struct python_offsets *at = &python->layout.at;
	struct remote *memory = &python->memory;
	SCOPED(map_free) struct map seen = { 0 };
	uint64_t interpreter =
		remote_u64(memory, python->layout.runtime + at->runtime_interpreters);

	python->threads.count = python->interpreters.count = 0;
	python->threads_listed = true;
	for (; first_visit(&seen, interpreter);
	     interpreter = remote_u64(memory, interpreter + at->interpreter_next)) {
		uint64_t thread = remote_u64(memory, interpreter + at->interpreter_threads);

		vector_push(&python->interpreters, interpreter);
		for (; first_visit(&seen, thread);
		     thread = remote_u64(memory, thread + at->thread_next))
			vector_push(&python->threads, read_state(python, interpreter, thread));
	}
	if (memory->failed)
		warnings_add(python->target->warnings, WARNING_RUNTIME_UNREADABLE,
			     "Python's list of threads was changing or is damaged, so some "
			     "threads may show only native frames");
}

/* The pthread finds it in a core that was written from another pid namespace. */
bool python_state_is_of(struct python *python, struct thread_state_entry *state,
			const struct thread_snapshot *thread)
{
	if (state->tid == thread->tid)
		return true;
	if (!thread->thread_pointer || state->pthread != thread->thread_pointer)
		return false;
	if (!target_is_live(python->target))
		*(pid_t *)map_obtain_u64(&python->outer_tids, state->pthread, sizeof(pid_t), NULL) =
			state->tid = thread->tid;
	return true;
}

/* Until 3.11 a new state has its maker's pthread for a moment, and the newest is listed first. */
const struct thread_state_entry *python_thread_by_pthread(struct python *python, uint64_t pthread)
{
	python_list_threads(python);
	for (size_t i = python->threads.count; pthread && i-- > 0;)
		if (python->threads.items[i].pthread == pthread)
			return &python->threads.items[i];
	return NULL;
}

/* A thread that C code made has a state only while it runs Python, so libc is asked too. */
bool python_thread_is_gone(struct python *python, uint64_t pthread)
{
	if (!pthread || python_thread_by_pthread(python, pthread) || !python->threads.count)
		return false;
	return id_of_pthread(python, python->threads.items[0].pthread) > 0 &&
	       id_of_pthread(python, pthread) <= 0;
}

uint64_t python_module(struct python *python, uint64_t interpreter, const char *name)
{
	struct python_heap *heap = &python->heap;
	uint64_t modules =
		remote_u64(&heap->memory, interpreter + python->layout.at.interpreter_modules);

	return python_table_find(heap, python_dict(heap, modules), name);
}

struct python_table python_thread_objects(struct python *python, uint64_t interpreter)
{
	uint64_t threading = python_module(python, interpreter, "threading");

	return python_dict(&python->heap, python_attribute(&python->heap, threading, "_active"));
}

static void read_names(struct python *python)
{
	struct python_heap *heap = &python->heap;

	map_free(&python->thread_names);
	python->names_read = true;
	python->names_expire = clock_now() + NAMES_LAST_NS;
	vector_each(interpreter, &python->interpreters) {
		struct python_table threads = python_thread_objects(python, *interpreter);

		for (uint64_t i = 0; i < threads.count; i++) {
			uint64_t thread = python_table_value(heap, &threads, i);
			int64_t pthread;

			/* A stand-in for a thread that C code made has no name worth showing. */
			if (!python_integer(heap, python_table_key(heap, &threads, i), &pthread) ||
			    python_is(heap, thread, "_DummyThread"))
				continue;

			const struct thread_state_entry *state =
				python_thread_by_pthread(python, (uint64_t)pthread);

			if (state)
				*(const char **)map_obtain_u64(&python->thread_names,
							       (uint64_t)state->tid, sizeof(char *),
							       NULL) =
					python_intern_string(
						heap, python_attribute(heap, thread, "_name"));
		}
	}
	/* Those with no name are known too, so that they don't have all this read again. */
	vector_each(state, &python->threads)
		map_obtain_u64(&python->thread_names, (uint64_t)state->tid, sizeof(char *), NULL);
}

const char *python_thread_name(void *state, const struct thread_snapshot *thread)
{
	struct python *python = state;
	const char **name = map_find_u64(&python->thread_names, (uint64_t)thread->tid);
	bool has_state = false;

	if (name && (python->names_read || !deadline_passed(python->names_expire)))
		return *name;
	python_list_threads(python);
	vector_each(entry, &python->threads)
		has_state |= python_state_is_of(python, entry, thread);
	if (!has_state)
		return NULL;
	read_names(python);
	name = map_find_u64(&python->thread_names, (uint64_t)thread->tid);
	return name ? *name : NULL;
}
