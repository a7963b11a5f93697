/* Finding the locks that frames hold, and the names that they know them by. */
#include "runtimes/python/holders.h"

#include "runtimes/python/threads.h"

/* How deep a stack is searched. */
#define DEPTH_MAX 4096
/* How many generators one manager may lead through. */
#define NESTING_MAX 8
#define NAMING_FRAMES_MAX 8
#define NAMES_MAX 4096

/* A condition's blocks are those of its lock. */
static uint64_t lock_behind(struct python_heap *heap, uint64_t manager)
{
	if (python_base_named(heap, manager, "Condition"))
		return python_attribute(heap, manager, "_lock");
	return manager;
}

/* The lock that a frame has let go of while it waits on a condition, or 0. */
static uint64_t lock_given_up(struct python *python, struct python_frame frame)
{
	const struct location *location = frame.place->location;

	if (strcmp(location->function, "Condition.wait") != 0)
		return 0;
	return lock_behind(&python->heap, python_frame_local(python, frame, "self"));
}

/* Whether the program's code, from the block inwards, may have released a lock by hand. */
static bool may_release(struct python *python, const struct python_frame *frames, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (python_role(NULL, frames[i].place->location) == FRAME_OWN &&
		    python_code_mentions(&python->heap, frames[i].place->code, "release"))
			return true;
	return false;
}

/* A manager that contextlib made is a suspended generator, which may be in blocks of its own. */
static bool add_managers(struct python *python, struct python_frame frame,
			 struct addresses *managers)
{
	struct python_heap *heap = &python->heap;
	bool releases = false;
	int nesting = 0;

	managers->count = 0;
	python_frame_managers(python, frame, managers);
	for (size_t i = 0; i < managers->count && nesting < NESTING_MAX; i++) {
		uint64_t manager = managers->items[i];

		if (!strstr(python_type_of(heap, manager)->name, "GeneratorContextManager") ||
		    python_generator_read(python, python_attribute(heap, manager, "gen"), &frame) !=
			    GENERATOR_SUSPENDED)
			continue;
		python_frame_managers(python, frame, managers);
		releases |= may_release(python, &frame, 1);
		nesting++;
	}
	return releases;
}

void python_note_holdings(struct python *python, const struct python_frames *frames,
			  uint64_t holder, struct map *holdings)
{
	SCOPED(vector_drop) struct addresses managers = { 0 };
	uint64_t given_up = 0;
	size_t checked = 0;
	bool releases = false;

	for (size_t i = 0; i < frames->count; i++) {
		given_up = given_up ?: lock_given_up(python, frames->items[i]);
		releases |= add_managers(python, frames->items[i], &managers);
		if (!managers.count)
			continue;
		releases =
			releases || may_release(python, frames->items + checked, i + 1 - checked);
		checked = i + 1;
		vector_each(manager, &managers) {
			uint64_t lock = lock_behind(&python->heap, *manager);
			bool added;

			if (lock == given_up)
				continue;

			struct python_holding *holding =
				map_obtain_u64(holdings, lock, sizeof(*holding), &added);

			holding->holder = added || holding->holder == holder ? holder : 0;
			holding->evidence = releases ? EVIDENCE_INFERRED : EVIDENCE_RECORDED;
		}
	}
}

const struct python_holding *python_thread_holding(struct python *python, uint64_t lock)
{
	SCOPED(vector_drop) struct python_frames frames = { 0 };

	python_list_threads(python);
	for (size_t i = 0; i < python->threads.count && !python->thread_holdings_read; i++) {
		const struct thread_state_entry *state = &python->threads.items[i];

		frames.count = 0;
		if (python_frames_of_thread(python, state->address, DEPTH_MAX, &frames))
			python_note_holdings(python, &frames, (uint64_t)state->tid,
					     &python->thread_holdings);
	}
	python->thread_holdings_read = true;
	return map_find_u64(&python->thread_holdings, lock);
}

static char *find_key(struct python_heap *heap, struct python_table table, uint64_t value)
{
	for (uint64_t i = 0; i < MIN(table.count, NAMES_MAX); i++)
		if (python_table_value(heap, &table, i) == value)
			return python_string(heap, python_table_key(heap, &table, i), SIZE_MAX);
	return NULL;
}

/* "ledger" for a global, "Bank.lock" for an attribute of self. An argument's name tells nothing. */
static char *name_in_frame(struct python *python, struct python_frame frame, uint64_t lock)
{
	struct python_heap *heap = &python->heap;
	uint64_t self = python_frame_local(python, frame, "self");
	uint64_t globals =
		remote_u64(&heap->memory, frame.address + python->layout.at.frame_globals);
	SCOPED(memory_drop) char *attribute = find_key(heap, python_attributes(heap, self), lock);

	if (attribute)
		return xasprintf("%s.%s", python_type_of(heap, self)->name, attribute);
	return find_key(heap, python_dict(heap, globals), lock);
}

/* The name found for the first waiter is kept, so that all waiters show the same one. */
const char *python_name_lock(struct python *python, const struct python_frames *frames,
			     uint64_t lock)
{
	bool added;
	const char **known = map_obtain_u64(&python->lock_names, lock, sizeof(*known), &added);

	for (size_t i = 0; added && !*known && i < MIN(frames->count, NAMING_FRAMES_MAX); i++) {
		SCOPED(memory_drop) char *name = name_in_frame(python, frames->items[i], lock);

		*known = python_intern(&python->heap, name);
	}
	return *known;
}
