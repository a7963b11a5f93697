/* Reading code objects: their line tables, their exception tables and their names. */
#include "runtimes/python/code.h"

#define TABLE_SIZE_MAX (16 << 20)
#define NAMES_MAX 65536
#define NO_LINE_3_10 (-128)

#define ENTRY_START 0x80
#define VARINT_MORE 0x40
enum entry_form {
	FORM_ONE_LINE = 10, /* 10 to 12 move on by 0 to 2 lines; those below stay on the line */
	FORM_NO_COLUMNS = 13,
	FORM_LONG = 14,
	FORM_NO_LINE = 15,
};

static int64_t read_signed_varint(struct cursor *table)
{
	uint64_t value = 0;
	uint8_t byte = VARINT_MORE;

	for (unsigned shift = 0; (byte & VARINT_MORE) && shift < 36; shift += 6) {
		byte = cursor_u8(table);
		value |= (uint64_t)(byte & (VARINT_MORE - 1)) << shift;
	}
	return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

/* The line of the instruction at index, from a co_linetable; 0 if it has none. */
static uint32_t line_in_table(struct cursor table, uint32_t first_line, int64_t index)
{
	int64_t line = first_line;

	if (index < 0)
		return first_line;
	while (table.left) {
		uint8_t byte = cursor_u8(&table);
		unsigned form = byte >> 3 & 15;

		if (!(byte & ENTRY_START))
			continue; /* columns */
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += read_signed_varint(&table);
		else if (form >= FORM_ONE_LINE && form != FORM_NO_LINE)
			line += form - FORM_ONE_LINE;
		index -= (byte & 7) + 1;
		if (index < 0)
			return form == FORM_NO_LINE || line < 0 || line > INT32_MAX ? 0 : line;
	}
	return 0;
}

/* Pairs of steps in bytes and in lines. In 3.10 the line changes before the bytes, not after. */
static uint32_t line_in_pairs(struct cursor table, uint32_t first_line, int64_t index, bool is_3_10)
{
	int64_t line = first_line, left = index * PYTHON_INSTRUCTION_SIZE;

	while (table.left && left >= 0) {
		left -= cursor_u8(&table);

		int64_t step = sign_extend(cursor_u8(&table), 1);

		if (is_3_10 && step == NO_LINE_3_10)
			line = left < 0 ? 0 : line;
		else if (is_3_10 || left >= 0)
			line += step;
	}
	return line < 0 || line > INT32_MAX ? 0 : line;
}

/* The contents of a bytes object, in *buffer, which the caller frees. */
static struct cursor read_table(struct python_heap *heap, uint64_t field, uint8_t **buffer)
{
	uint64_t table = remote_u64(&heap->memory, field);
	uint64_t size = python_field(heap, table, 0);

	if (size > TABLE_SIZE_MAX)
		return (struct cursor){ .failed = true };
	*buffer = xmalloc(size);
	if (!remote_read(&heap->memory, table + heap->layout->at.bytes_data, *buffer, size))
		return (struct cursor){ .failed = true };
	return cursor_over(*buffer, size);
}

static uint32_t read_line(struct python_heap *heap, uint64_t code, int64_t index)
{
	const struct python_layout *layout = heap->layout;
	SCOPED(memory_drop) uint8_t *bytes = NULL;
	struct cursor table = read_table(heap, code + layout->at.code_lines, &bytes);
	uint32_t first_line = remote_u32(&heap->memory, code + layout->at.code_first_line);

	if (table.failed)
		return 0;
	if (python_has_frame_objects(layout))
		return line_in_pairs(table, first_line, index, layout->minor == 10);
	return line_in_table(table, first_line, index);
}

static uint64_t first_instruction(struct python_heap *heap, struct python_position position)
{
	const struct python_offsets *at = &heap->layout->at;

	if (at->code_bytecode)
		return remote_u64(&heap->memory, position.code + at->code_bytecode) +
		       at->bytes_data;
	if (!position.copy_index)
		return position.code + at->code_instructions;

	/* A count, then the address of each copy. */
	uint64_t copies = remote_u64(&heap->memory, position.code + at->code_copies);

	return remote_u64(&heap->memory, copies + (1 + position.copy_index) * PYTHON_WORD);
}

uint16_t python_instruction(struct python_heap *heap, uint64_t code, int64_t index)
{
	return remote_u16(&heap->memory,
			  first_instruction(heap, (struct python_position){ .code = code }) +
				  (uint64_t)index * PYTHON_INSTRUCTION_SIZE);
}

static int64_t count_instructions(struct python_heap *heap, uint64_t code)
{
	uint64_t bytecode = heap->layout->at.code_bytecode;

	if (!bytecode)
		return (int64_t)python_field(heap, code, 0);
	return (int64_t)python_field(heap, remote_u64(&heap->memory, code + bytecode), 0) /
	       PYTHON_INSTRUCTION_SIZE;
}

static struct python_place read_place(struct python_heap *heap, struct python_position position)
{
	const struct python_offsets *at = &heap->layout->at;
	struct remote *memory = &heap->memory;
	uint64_t code = position.code;
	struct python_place place = { .code = code, .index = (int64_t)position.instruction };

	memory->failed = false;
	if (remote_u64(memory, code + at->object_type) != heap->layout->code_type)
		return place;
	if (!at->code_bytecode)
		place.index = (int64_t)(position.instruction - first_instruction(heap, position)) /
			      PYTHON_INSTRUCTION_SIZE;

	int64_t length = count_instructions(heap, code);

	/* Before 3.13 a frame points at the last instruction run, so it starts at -1. */
	if (place.index < -1 || place.index > MIN(length, INT32_MAX))
		return place;

	SCOPED(memory_drop)
	char *name = python_string(heap, remote_u64(memory, code + at->code_name), SIZE_MAX);
	SCOPED(memory_drop)
	char *file = python_string(heap, remote_u64(memory, code + at->code_file), SIZE_MAX);
	struct location location = { .function = name,
				     .file = file,
				     .line = read_line(heap, code, place.index),
				     .language = &python_language };
	int32_t first_traceable =
		at->code_first_traceable
			? (int32_t)remote_u32(memory, code + at->code_first_traceable)
			: -1;

	place.started = place.index >= first_traceable;
	place.trampoline = first_traceable >= length;
	if (name && file && !memory->failed)
		place.location =
			location_intern(module_store_locations(memory->target->modules), location);
	return place;
}

struct python_place *python_locate(struct python_heap *heap, struct python_position position)
{
	bool added;
	struct python_place *place =
		map_obtain(&heap->places, &position, sizeof(position), sizeof(*place), &added);

	if (added)
		*place = read_place(heap, position);
	return place;
}

/* Six bits to a byte as in a line table, but the highest first. */
static int64_t read_handler_varint(struct cursor *table)
{
	uint32_t value = 0;
	uint8_t byte;

	do {
		byte = cursor_u8(table);
		value = value << 6 | (byte & (VARINT_MORE - 1));
	} while (byte & VARINT_MORE);
	return value;
}

/* The index of the handler for an exception at index, or -1. */
static int64_t find_handler(struct cursor table, int64_t index, uint32_t *depth)
{
	while (table.left) {
		int64_t start = read_handler_varint(&table), length = read_handler_varint(&table);
		int64_t handler = read_handler_varint(&table);

		*depth = (uint32_t)(read_handler_varint(&table) >> 1);
		if (index >= start && index < start + length)
			return handler;
	}
	return -1;
}

/*
 * A handler lies inside the enclosing blocks, so following handlers visits them all. A block may
 * have two: its own, and one that cleans up.
 */
const struct python_blocks *python_place_blocks(struct python_heap *heap,
						struct python_place *place)
{
	struct python_blocks *blocks = &place->blocks;

	if (place->knows_blocks)
		return blocks;
	place->knows_blocks = true;

	SCOPED(memory_drop) uint8_t *bytes = NULL;
	struct cursor table =
		read_table(heap, place->code + heap->layout->at.code_handlers, &bytes);
	int64_t index = place->index;
	uint32_t depth;

	for (int i = 0; i < 3 * PYTHON_BLOCKS_MAX && blocks->count < PYTHON_BLOCKS_MAX; i++) {
		index = find_handler(table, index, &depth);
		if (index < 0)
			break;
		if ((uint8_t)python_instruction(heap, place->code, index + 1) ==
		    heap->layout->with_opcode)
			blocks->depths[blocks->count++] = depth;
	}
	return blocks;
}

const struct addresses *python_local_names(struct python_heap *heap, uint64_t code)
{
	const struct python_offsets *at = &heap->layout->at;
	const uint64_t fields[] = { at->code_local_names, at->code_cell_names,
				    at->code_free_names };
	bool added;
	struct addresses *names = map_obtain_u64(&heap->local_names, code, sizeof(*names), &added);

	for (size_t i = 0; added && i < ARRAY_SIZE(fields) && fields[i]; i++)
		python_items(heap, remote_u64(&heap->memory, code + fields[i]), NAMES_MAX, names);
	return names;
}

bool python_code_mentions(struct python_heap *heap, uint64_t code, const char *name)
{
	SCOPED(vector_drop) struct addresses names = { 0 };

	python_items(heap, remote_u64(&heap->memory, code + heap->layout->at.code_names), NAMES_MAX,
		     &names);
	vector_each(each, &names)
		if (python_string_is(heap, *each, name))
			return true;
	return false;
}
