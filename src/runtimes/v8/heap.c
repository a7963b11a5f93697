/* V8's objects, arrays and strings. */
#include "runtimes/v8/heap.h"

#include "runtimes/unicode.h"

#define WEAK_TAG UINT64_C(2)
#define BYTES_MAX (16 << 20)
#define NAME_LENGTH_MAX 4096
#define RESOURCE_WORDS 4

/* A string's instance type. */
#define STRING_FORM 7
#define STRING_ONE_BYTE 8
#define STRING_UNCACHED 16
enum string_form { SEQUENTIAL = 0, CONS = 1, EXTERNAL = 2, SLICED = 3, THIN = 5 };

uint64_t v8_field(struct v8_heap *heap, uint64_t object, int64_t offset)
{
	return v8_is_object(object) ? remote_u64(&heap->memory, v8_address(object, offset)) : 0;
}

int32_t v8_map_type(struct v8_heap *heap, uint64_t map)
{
	/* Maps of maps lead to one that is its own map, as stray memory hardly ever does. */
	uint64_t root = v8_field(heap, v8_field(heap, map, 0), 0);

	if (!root || v8_field(heap, root, 0) != root)
		return V8_NO_TYPE;
	return remote_u16(&heap->memory, v8_address(map, heap->is->map_type));
}

int32_t v8_type(struct v8_heap *heap, uint64_t value)
{
	return v8_map_type(heap, v8_field(heap, value, 0));
}

uint64_t v8_cast(struct v8_heap *heap, uint64_t value, int32_t type)
{
	return v8_type(heap, value) == type ? value : 0;
}

static int32_t array_length(struct v8_heap *heap, uint64_t array)
{
	uint64_t length = v8_field(heap, array, heap->is->array_length);

	return v8_is_smi(length) ? v8_smi(length) : 0;
}

uint64_t v8_element(struct v8_heap *heap, uint64_t array, int64_t index)
{
	if (index < 0 || index >= array_length(heap, array))
		return 0;
	return v8_field(heap, array, heap->is->array_data + index * V8_WORD) & ~WEAK_TAG;
}

struct v8_bytes v8_read_bytes(struct v8_heap *heap, uint64_t value)
{
	const struct v8_constants *is = heap->is;
	int32_t type = v8_type(heap, value), length = array_length(heap, value);
	int32_t start = type == is->bytecode_type ? is->bytecode_data : is->array_data;
	struct v8_bytes bytes = { 0 };

	if (type != is->bytecode_type && type != is->bytes_type && type != is->trusted_bytes_type)
		return bytes;
	if (length <= 0 || length > BYTES_MAX)
		return bytes;
	bytes.items = xmalloc((size_t)length);
	if (remote_read(&heap->memory, v8_address(value, start), bytes.items, (size_t)length))
		bytes.count = (size_t)length;
	return bytes;
}

bool v8_is_string(struct v8_heap *heap, uint64_t value)
{
	int32_t type = v8_type(heap, value);

	return type != V8_NO_TYPE && type < heap->is->first_nonstring;
}

uint32_t v8_string_length(struct v8_heap *heap, uint64_t string)
{
	return remote_u32(&heap->memory, v8_address(string, heap->is->string_length));
}

/* Where the embedder keeps an external string's characters, or 0. */
static uint64_t external_data(struct v8_heap *heap, uint64_t string, int32_t type)
{
	int32_t field = heap->is->external_resource;

	if (!(type & STRING_UNCACHED))
		return v8_field(heap, string, field + V8_WORD);

	/*
	 * Only a virtual call would tell, but node's resources hold the address, then the length.
	 */
	uint64_t word = v8_field(heap, string, field) + V8_WORD;

	for (int i = 0; i < RESOURCE_WORDS; i++, word += V8_WORD)
		if (remote_u64(&heap->memory, word + V8_WORD) == v8_string_length(heap, string))
			return remote_u64(&heap->memory, word);
	return 0;
}

/* The characters of a string from `from` on, that are yet to be copied to `to`. */
struct piece {
	uint64_t string, from;
	uint32_t count;
	uint16_t *to;
};

static bool copy_flat(struct v8_heap *heap, struct piece piece, int32_t type)
{
	size_t unit_size = type & STRING_ONE_BYTE ? 1 : 2;
	uint64_t data = (type & STRING_FORM) == EXTERNAL
				? external_data(heap, piece.string, type)
				: v8_address(piece.string, heap->is->string_data);

	/* A script's source is large and read once, so this goes past the cache of pages. */
	if (!data || !target_read(heap->memory.target, data + piece.from * unit_size, piece.to,
				  piece.count * unit_size))
		return false;
	if (unit_size == 1)
		for (size_t i = piece.count; i-- > 0;)
			piece.to[i] = ((const uint8_t *)piece.to)[i];
	return true;
}

/* Leaves in piece what lies in the first half of a concatenation, and gives the rest. */
static struct piece split_cons(struct v8_heap *heap, struct piece *piece)
{
	uint64_t first = v8_field(heap, piece->string, heap->is->cons_first);
	uint64_t length = v8_string_length(heap, first);
	uint32_t taken = piece->from < length ? MIN(length - piece->from, piece->count) : 0;
	struct piece rest = { .string = v8_field(heap, piece->string, heap->is->cons_second),
			      .from = piece->from < length ? 0 : piece->from - length,
			      .count = piece->count - taken,
			      .to = piece->to + taken };

	piece->string = first;
	piece->count = taken;
	return rest;
}

bool v8_read_units(struct v8_heap *heap, uint64_t string, uint16_t *units, uint32_t count)
{
	const struct v8_constants *is = heap->is;
	SCOPED(vector_drop) VECTOR(struct piece) pieces = { 0 };
	/* A sound string has fewer parts than this, and a cycle must end. */
	uint64_t steps = MIN(4 * (uint64_t)count + 64, 1 << 20);

	vector_push(&pieces, (struct piece){ .string = string, .count = count, .to = units });
	while (pieces.count && steps-- > 0) {
		struct piece *piece = vector_last(&pieces);
		int32_t type = v8_type(heap, piece->string);

		if (piece->count == 0) {
			pieces.count--;
			continue;
		}
		if (!v8_is_string(heap, piece->string) ||
		    piece->from + piece->count > v8_string_length(heap, piece->string))
			return false;
		switch (type & STRING_FORM) {
		case SEQUENTIAL:
		case EXTERNAL:
			if (!copy_flat(heap, *piece, type))
				return false;
			pieces.count--;
			break;
		case CONS:
			vector_push(&pieces, split_cons(heap, piece));
			break;
		case SLICED:
			piece->from +=
				(uint32_t)v8_smi(v8_field(heap, piece->string, is->sliced_offset));
			piece->string = v8_field(heap, piece->string, is->sliced_parent);
			break;
		case THIN:
			piece->string = v8_field(heap, piece->string, is->thin_actual);
			break;
		default:
			return false;
		}
	}
	return pieces.count == 0;
}

char *v8_read_name(struct v8_heap *heap, uint64_t value)
{
	uint16_t units[NAME_LENGTH_MAX];

	if (!v8_is_string(heap, value))
		return NULL;

	uint32_t count = MIN(v8_string_length(heap, value), NAME_LENGTH_MAX);

	if (!v8_read_units(heap, value, units, count))
		return NULL;
	return unicode_to_utf8(cursor_over(units, count * sizeof(*units)), sizeof(*units));
}
