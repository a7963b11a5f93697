/* Reading code objects, their strings and their line tables. */
#include "runtimes/python/code.h"

#include "runtimes/unicode.h"

#define INSTRUCTION_SIZE 2
#define NAME_LENGTH_MAX 4096
#define LINE_TABLE_MAX (16 << 20)

/* A string's state, from its kind up. The kind is the size of a character. */
#define STRING_KIND 7
#define STRING_COMPACT 8
#define STRING_ASCII 16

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
static uint32_t python_line_at(struct cursor table, uint32_t first_line, int64_t index)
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

/* NULL if it is no string. */
static char *read_string(struct python_codes *codes, uint64_t string)
{
	const struct python_offsets *at = &codes->layout->at;
	struct remote *memory = &codes->memory;
	uint32_t state =
		remote_u32(memory, string + at->string_state) >> codes->layout->string_kind_shift;
	uint64_t length = remote_u64(memory, string + at->string_length);
	size_t kind = state & STRING_KIND, size = MIN(length, NAME_LENGTH_MAX) * kind;
	uint64_t data = string + at->string_compact_data;
	uint32_t units[NAME_LENGTH_MAX];

	if (kind != 1 && kind != 2 && kind != 4)
		return NULL;
	if (!(state & STRING_COMPACT))
		data = remote_u64(memory, data);
	else if (state & STRING_ASCII)
		data = string + at->string_ascii_data;
	if (length > INT32_MAX || !remote_read(memory, data, units, size))
		return NULL;
	return unicode_to_utf8(cursor_over(units, size), kind);
}

static uint32_t read_line(struct python_codes *codes, uint64_t code, int64_t index)
{
	const struct python_offsets *at = &codes->layout->at;
	struct remote *memory = &codes->memory;
	uint64_t table = remote_u64(memory, code + at->code_lines);
	uint64_t size = remote_u64(memory, table + at->object_size);

	if (size > LINE_TABLE_MAX)
		return 0;

	SCOPED(memory_drop) uint8_t *bytes = xmalloc(size);

	if (!remote_read(memory, table + at->bytes_data, bytes, size))
		return 0;
	return python_line_at(cursor_over(bytes, size),
			      remote_u32(memory, code + at->code_first_line), index);
}

static uint64_t first_instruction(struct python_codes *codes, struct python_position position)
{
	const struct python_offsets *at = &codes->layout->at;

	if (!position.copy_index)
		return position.code + at->code_instructions;

	/* A count, then the address of each copy. */
	uint64_t copies = remote_u64(&codes->memory, position.code + at->code_copies);

	return remote_u64(&codes->memory, copies + (1 + position.copy_index) * sizeof(uint64_t));
}

static struct python_place read_place(struct python_codes *codes, struct python_position position)
{
	const struct python_offsets *at = &codes->layout->at;
	struct remote *memory = &codes->memory;
	struct python_place place = { 0 };
	uint64_t code = position.code;

	memory->failed = false;
	if (remote_u64(memory, code + at->object_type) != codes->layout->code_type)
		return place;

	/* Before 3.13 a frame points at the last instruction run, so it starts at -1. */
	int64_t index = (int64_t)(position.instruction - first_instruction(codes, position)) /
			INSTRUCTION_SIZE;
	int64_t length = (int64_t)remote_u64(memory, code + at->object_size);

	if (index < -1 || index > length)
		return place;

	SCOPED(memory_drop)
	char *name = read_string(codes, remote_u64(memory, code + at->code_name));
	SCOPED(memory_drop)
	char *file = read_string(codes, remote_u64(memory, code + at->code_file));
	struct location location = { .function = name,
				     .file = file,
				     .line = read_line(codes, code, index),
				     .language = &python_language };
	int32_t first_traceable = (int32_t)remote_u32(memory, code + at->code_first_traceable);

	place.started = index >= first_traceable;
	place.trampoline = first_traceable >= length;
	if (name && file && !memory->failed)
		place.location =
			location_intern(module_store_locations(memory->target->modules), location);
	return place;
}

struct python_place python_codes_locate(struct python_codes *codes, struct python_position position)
{
	bool added;
	struct python_place *place =
		map_obtain(&codes->places, &position, sizeof(position), sizeof(*place), &added);

	if (added)
		*place = read_place(codes, position);
	return *place;
}

void python_codes_forget(struct python_codes *codes)
{
	remote_forget(&codes->memory);
	map_free(&codes->places);
}
