/* Reading frames, whether they are on a thread or suspended. */
#include "runtimes/python/frame.h"

#include "base/names.h"

#define REFERENCE_TAG UINT64_C(3)
#define BASES_MAX 64

/* The words of a type after its header. */
enum { TYPE_DICT = 31, TYPE_ORDER = 41 };

/* These are for frames that are objects. */
#define FRAME_STATE_3_10 108
#define OPCODE_YIELD_FROM 72
#define OPCODE_SETUP_FINALLY 122
struct block {
	int32_t opcode, handler, depth;
};

/* The low bits of RESUME's argument say what was suspended; from this on, an await. */
#define RESUME_AFTER_AWAIT 2

/* The function behind a class's attribute, or 0. */
static uint64_t unwrap_function(struct python_heap *heap, uint64_t attribute)
{
	if (python_is(heap, attribute, "classmethod") || python_is(heap, attribute, "property"))
		attribute = python_field(heap, attribute, 0);
	return python_is(heap, attribute, "function") ? attribute : 0;
}

/* Old code objects don't know their class, but its functions do, and `self` leads to those. */
static const char *find_qualified_name(struct python *python, struct python_frame frame)
{
	struct python_heap *heap = &python->heap;
	const struct python_offsets *at = &python->layout.at;
	SCOPED(vector_drop) struct addresses classes = { 0 };
	uint64_t type =
		python_type_of(heap, python_frame_local(python, frame, "self"))->address
			?: python_type_at(heap, python_frame_local(python, frame, "cls"))->address;

	if (type)
		python_items(heap, python_field(heap, type, TYPE_ORDER), BASES_MAX, &classes);
	vector_each(class, &classes) {
		struct python_table members =
			python_dict(heap, python_field(heap, *class, TYPE_DICT));
		uint64_t function = unwrap_function(
			heap, python_table_find(heap, members, frame.place->location->function));

		if (function &&
		    remote_u64(&heap->memory, function + at->function_code) == frame.place->code)
			return python_intern_string(
				heap, remote_u64(&heap->memory, function + at->function_name));
	}
	return NULL;
}

static void qualify(struct python *python, struct python_frame frame)
{
	struct location location = *frame.place->location;
	const uint64_t key[] = { (uintptr_t)location.function, (uintptr_t)location.file,
				 remote_u32(&python->heap.memory,
					    frame.place->code +
						    python->layout.at.code_first_line) };
	const char **name =
		map_obtain(&python->qualified_names, key, sizeof(key), sizeof(*name), NULL);

	frame.place->is_qualified = true;
	*name = *name ?: find_qualified_name(python, frame);
	location.function = *name;
	if (*name)
		frame.place->location =
			location_intern(module_store_locations(python->target->modules), location);
}

struct python_frame python_frame_read(struct python *python, struct remote *memory,
				      uint64_t address)
{
	const struct python_layout *layout = &python->layout;
	const struct python_offsets *at = &layout->at;
	struct python_position position = {
		.code = remote_u64(memory, address + at->frame_code) & ~REFERENCE_TAG,
		.instruction = remote_u64(memory, address + at->frame_instruction),
		.copy_index =
			at->code_copies ? remote_u32(memory, address + at->frame_copy_index) : 0,
	};

	/* Until 3.9 it counts bytes. It is -1 before the first instruction. */
	if (python_has_frame_objects(layout))
		position.instruction =
			(uint64_t)(sign_extend(position.instruction, 4) >> (layout->minor < 10));

	struct python_frame frame = { address, python_locate(&python->heap, position) };

	if (python_has_frame_objects(layout) && frame.place->location && !frame.place->is_qualified)
		qualify(python, frame);
	return frame;
}

bool python_frames_from(struct python *python, uint64_t address, size_t limit,
			struct python_frames *out)
{
	const struct python_offsets *at = &python->layout.at;
	struct remote *memory = &python->heap.memory;
	struct cycle_test cycle = { 0 };

	while (address && out->count < limit) {
		if (cycle_test_fails(&cycle, address))
			return false;
		if (!at->frame_owner ||
		    remote_u8(memory, address + at->frame_owner) < OWNED_BY_EVALUATOR) {
			struct python_frame frame = python_frame_read(python, memory, address);

			if (!frame.place->location)
				return false;
			if (frame.place->started)
				vector_push(out, frame);
		}
		address = remote_u64(memory, address + at->frame_previous);
	}
	return true;
}

bool python_frames_of_thread(struct python *python, uint64_t thread_state, size_t limit,
			     struct python_frames *out)
{
	const struct python_offsets *at = &python->layout.at;
	uint64_t frame = remote_u64(&python->heap.memory, thread_state + at->thread_frame);

	if (python->layout.has_cframes)
		frame = remote_u64(&python->heap.memory, frame + at->cframe_frame);
	return python_frames_from(python, frame, limit, out);
}

static uint64_t read_slot(struct python *python, struct python_frame frame, size_t slot)
{
	uint64_t reference =
		remote_u64(&python->heap.memory,
			   frame.address + python->layout.at.frame_locals + slot * PYTHON_WORD);

	/* With both bits set, it is a small number that the evaluator keeps for itself. */
	return (reference & REFERENCE_TAG) == REFERENCE_TAG ? 0 : reference & ~REFERENCE_TAG;
}

uint64_t python_frame_variable(struct python *python, struct python_frame frame, size_t slot)
{
	uint64_t value = read_slot(python, frame, slot);

	return python_is(&python->heap, value, "cell") ? python_field(&python->heap, value, 0)
						       : value;
}

/* Until 3.10, an argument that an inner function shares has two slots, and the first is empty. */
uint64_t python_frame_local(struct python *python, struct python_frame frame, const char *name)
{
	const struct addresses *names = python_local_names(&python->heap, frame.place->code);
	uint64_t value = 0;

	for (size_t slot = 0; slot < names->count && !value; slot++)
		if (python_string_is(&python->heap, names->items[slot], name))
			value = python_frame_variable(python, frame, slot);
	return value;
}

uint64_t python_frame_value(struct python *python, struct python_frame frame, size_t slot)
{
	return read_slot(python, frame,
			 python_local_names(&python->heap, frame.place->code)->count + slot);
}

static struct python_blocks read_block_stack(struct python *python, struct python_frame frame)
{
	const struct python_layout *layout = &python->layout;
	struct remote *memory = &python->heap.memory;
	uint32_t count = remote_u32(memory, frame.address + layout->at.frame_block_count);
	struct python_blocks blocks = { 0 };
	struct block block;

	for (uint32_t i = 0; i < MIN(count, PYTHON_BLOCKS_MAX); i++) {
		remote_read(memory, frame.address + layout->at.frame_blocks + i * sizeof(block),
			    &block, sizeof(block));
		if (block.opcode == OPCODE_SETUP_FINALLY &&
		    (uint8_t)python_instruction(&python->heap, frame.place->code,
						block.handler >> (layout->minor < 10)) ==
			    layout->with_opcode)
			blocks.depths[blocks.count++] = (uint32_t)block.depth;
	}
	return blocks;
}

/* A block starts with its bound __exit__ on the stack; from 3.14, a function and its self. */
void python_frame_managers(struct python *python, struct python_frame frame, struct addresses *out)
{
	struct python_blocks read;
	const struct python_blocks *blocks = &read;

	if (python_has_frame_objects(&python->layout))
		read = read_block_stack(python, frame);
	else
		blocks = python_place_blocks(&python->heap, frame.place);
	for (size_t i = 0; i < blocks->count; i++) {
		size_t slot = blocks->depths[i] - 1;
		uint64_t manager =
			python->layout.minor >= 14 ? python_frame_value(python, frame, slot--) : 0;

		manager = manager
				  ?: python_method_self(&python->heap,
							python_frame_value(python, frame, slot));
		if (manager)
			vector_push(out, manager);
	}
}

static enum generator_state state_of_frame_object(struct python *python, struct python_frame frame)
{
	struct remote *memory = &python->heap.memory;
	bool is_running =
		python->layout.minor == 10
			? (int8_t)remote_u8(memory, frame.address + FRAME_STATE_3_10) >= 0
			: !remote_u64(memory, frame.address + python->layout.at.frame_stack_top);

	if (is_running)
		return GENERATOR_RUNNING;
	return frame.place->index < 0 ? GENERATOR_NEW : GENERATOR_SUSPENDED;
}

/* The states count up from new, through the ways to be suspended, to running. */
static enum generator_state state_of_number(unsigned minor, int64_t number)
{
	int new = minor <= 12 ? -2 : minor <= 14 ? -3 : 0, running = minor <= 14 ? 0 : 4;

	if (number < new || number > running)
		return GENERATOR_OVER;
	if (number == running)
		return GENERATOR_RUNNING;
	return number == new ? GENERATOR_NEW : GENERATOR_SUSPENDED;
}

enum generator_state python_generator_read(struct python *python, uint64_t generator,
					   struct python_frame *frame)
{
	static const char *const types[] = { "coroutine", "generator", "async_generator", NULL };
	const struct python_layout *layout = &python->layout;
	struct remote *memory = &python->heap.memory;
	uint64_t address = generator + layout->at.generator_frame;

	if (names_find(types, python_type_of(&python->heap, generator)->name) < 0)
		return GENERATOR_OVER;
	if (python_has_frame_objects(layout))
		address = remote_u64(memory, address);
	*frame = python_frame_read(python, memory, address);
	if (!frame->place->location)
		return GENERATOR_OVER;
	if (python_has_frame_objects(layout))
		return state_of_frame_object(python, *frame);
	return state_of_number(
		layout->minor,
		sign_extend(remote_u8(memory, generator + layout->at.generator_state), 1));
}

/* How many of a suspended frame's slots are in use, with those of its variables. */
static uint64_t count_slots(struct python *python, struct python_frame frame)
{
	const struct python_layout *layout = &python->layout;
	uint64_t top = remote_u64(&python->heap.memory, frame.address + layout->at.frame_stack_top);

	if (layout->minor == 10)
		return python_local_names(&python->heap, frame.place->code)->count + (uint32_t)top;
	if (layout->minor >= 11 && layout->minor <= 13)
		return (uint32_t)top;
	return (top - frame.address - layout->at.frame_locals) / PYTHON_WORD;
}

/* A plain `yield` in a loop leaves the loop's iterator on top, so the instruction has to tell. */
static bool is_awaiting(struct python *python, struct python_frame frame)
{
	/* From 3.13 the frame has moved on to the RESUME that follows. */
	uint16_t next = python_instruction(&python->heap, frame.place->code,
					   frame.place->index + (python->layout.minor <= 12));

	if (python_has_frame_objects(&python->layout))
		return (uint8_t)next == OPCODE_YIELD_FROM;
	return (next >> 8 & 3) >= RESUME_AFTER_AWAIT;
}

uint64_t python_frame_awaited(struct python *python, struct python_frame frame)
{
	if (!is_awaiting(python, frame))
		return 0;
	/* From 3.15 an index, or nothing, lies above it. */
	return read_slot(python, frame,
			 count_slots(python, frame) - (python->layout.minor >= 15 ? 2 : 1));
}
