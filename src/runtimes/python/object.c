/* Types, strings, numbers, containers and attributes. */
#include "runtimes/python/object.h"

#include "runtimes/unicode.h"

#define NAME_LENGTH_MAX 4096
#define BASES_MAX 32

/* The words of a type, after the header. */
enum { TYPE_NAME = 1, TYPE_SIZE = 2, TYPE_FLAGS = 19, TYPE_BASE = 30, TYPE_DICT_OFFSET = 34 };
#define TYPE_INLINE_VALUES 0x4
#define TYPE_MANAGED_DICT 0x10
#define TYPE_IS_METATYPE (UINT64_C(1) << 31)

/* A string's state, from its kind up. The kind is the size of a character. */
#define STRING_KIND 7
#define STRING_COMPACT 8
#define STRING_ASCII 16

#define DIGIT_BITS 30
#define SET_DELETED UINT64_MAX /* as an entry's hash */

enum { DICT_KEYS = 2, DICT_VALUES = 3 };
enum { SET_MASK = 2, SET_TABLE = 3 };
/* From 3.13 an array of values starts with some counts, and a byte that says if it is in use. */
#define VALUES_HEADER 8
#define VALUES_ARE_VALID 3

void python_heap_forget(struct python_heap *heap)
{
	remote_forget(&heap->memory);
	map_free(&heap->types);
	memset(heap->recent_types, 0, sizeof(heap->recent_types));
	map_free(&heap->key_indexes);
	map_free(&heap->places);
	map_each(struct addresses, names, &heap->local_names)
		vector_free(names);
	map_free(&heap->local_names);
}

static const struct python_type *read_type(struct python_heap *heap, uint64_t address)
{
	bool added;
	struct python_type *type = map_obtain_u64(&heap->types, address, sizeof(*type), &added);

	if (!added || !address)
		return type;

	uint64_t metatype = remote_u64(&heap->memory, address + heap->layout->at.object_type);

	if (!metatype || !(python_field(heap, metatype, TYPE_FLAGS) & TYPE_IS_METATYPE))
		return type;
	*type = (struct python_type){ .address = address,
				      .flags = python_field(heap, address, TYPE_FLAGS),
				      .size = python_field(heap, address, TYPE_SIZE),
				      .dict_offset = python_field(heap, address, TYPE_DICT_OFFSET),
				      .base = python_field(heap, address, TYPE_BASE) };

	uint64_t name = python_field(heap, address, TYPE_NAME);

	for (size_t i = 0; i + 1 < sizeof(type->name) && (!i || type->name[i - 1]); i++)
		type->name[i] = (char)remote_u8(&heap->memory, name + i);
	return type;
}

const struct python_type *python_type_at(struct python_heap *heap, uint64_t address)
{
	const struct python_type **recent = &heap->recent_types[address % PYTHON_RECENT_TYPES];

	if (!*recent || (*recent)->address != address)
		*recent = read_type(heap, address);
	return *recent;
}

const struct python_type *python_type_of(struct python_heap *heap, uint64_t object)
{
	return python_type_at(
		heap,
		object ? remote_u64(&heap->memory, object + heap->layout->at.object_type) : 0);
}

bool python_is(struct python_heap *heap, uint64_t object, const char *type_name)
{
	return strcmp(python_type_of(heap, object)->name, type_name) == 0;
}

bool python_is_in(struct python_heap *heap, uint64_t object, enum python_family family)
{
	return python_type_of(heap, object)->flags & family;
}

const struct python_type *python_base_named(struct python_heap *heap, uint64_t object,
					    const char *name)
{
	const struct python_type *type = python_type_of(heap, object);

	for (int i = 0; i < BASES_MAX && type->address; i++) {
		if (strcmp(type->name, name) == 0)
			return type;
		type = python_type_at(heap, type->base);
	}
	return NULL;
}

bool python_is_set(struct python_heap *heap, uint64_t object)
{
	return object && !python_is(heap, object, "NoneType");
}

/* Where its characters are, and how wide each is: 0 if it is no string. */
static size_t locate_characters(struct python_heap *heap, uint64_t string, uint64_t *data)
{
	const struct python_offsets *at = &heap->layout->at;
	uint32_t state = remote_u32(&heap->memory, string + at->string_state) >>
			 heap->layout->string_kind_shift;
	size_t kind = state & STRING_KIND;

	*data = string + at->string_compact_data;
	if (!(state & STRING_COMPACT))
		*data = remote_u64(&heap->memory, *data);
	else if (state & STRING_ASCII)
		*data = string + at->string_ascii_data;
	return kind == 1 || kind == 2 || kind == 4 ? kind : 0;
}

char *python_string(struct python_heap *heap, uint64_t string, size_t limit)
{
	uint64_t data, length = remote_u64(&heap->memory, string + heap->layout->at.string_length);
	size_t kind = locate_characters(heap, string, &data);
	size_t size = MIN(length, MIN(limit, NAME_LENGTH_MAX)) * kind;
	uint32_t units[NAME_LENGTH_MAX];

	if (!kind || length > INT32_MAX || !remote_read(&heap->memory, data, units, size))
		return NULL;
	return unicode_to_utf8(cursor_over(units, size), kind);
}

bool python_string_is(struct python_heap *heap, uint64_t string, const char *text)
{
	size_t length = strlen(text);
	char found[64];
	uint64_t data;

	return string && length <= sizeof(found) &&
	       remote_u64(&heap->memory, string + heap->layout->at.string_length) == length &&
	       locate_characters(heap, string, &data) == 1 &&
	       remote_read(&heap->memory, data, found, length) && memcmp(found, text, length) == 0;
}

const char *python_intern(struct python_heap *heap, const char *text)
{
	return map_intern(&module_store_locations(heap->memory.target->modules)->strings, text);
}

const char *python_intern_string(struct python_heap *heap, uint64_t string)
{
	SCOPED(memory_drop)
	char *text = python_is_in(heap, string, PYTHON_STRING)
			     ? python_string(heap, string, SIZE_MAX)
			     : NULL;

	return python_intern(heap, text);
}

bool python_integer(struct python_heap *heap, uint64_t object, int64_t *out)
{
	if (!python_is_in(heap, object, PYTHON_INT))
		return false;

	/* From 3.12 the sign has the low bits of the count of digits; before, it was its sign. */
	uint64_t word = python_field(heap, object, 0), value = 0;
	bool is_tagged = heap->layout->minor >= 12;
	bool is_negative = is_tagged ? (word & 3) == 2 : (int64_t)word < 0;
	uint64_t digits = is_tagged ? word >> 3 : is_negative ? -word : word;

	if (digits > 3)
		return false;
	while (digits--) {
		if (value >> (63 - DIGIT_BITS))
			return false;
		value = value << DIGIT_BITS |
			remote_u32(&heap->memory,
				   object + heap->layout->header + PYTHON_WORD + 4 * digits);
	}
	*out = is_negative ? -(int64_t)value : (int64_t)value;
	return true;
}

bool python_number(struct python_heap *heap, uint64_t object, double *out)
{
	int64_t integer;

	if (python_is(heap, object, "float"))
		return remote_read(&heap->memory, object + heap->layout->header, out, sizeof(*out));
	if (!python_integer(heap, object, &integer))
		return false;
	*out = (double)integer;
	return true;
}

static void add_set_items(struct python_heap *heap, uint64_t set, size_t limit,
			  struct addresses *out)
{
	uint64_t mask = python_field(heap, set, SET_MASK);
	uint64_t table = python_field(heap, set, SET_TABLE), entry[2];

	for (uint64_t i = 0; limit && i <= mask && mask < 4 * (uint64_t)PYTHON_ITEMS_MAX; i++) {
		if (!remote_read(&heap->memory, table + i * sizeof(entry), entry, sizeof(entry)))
			return;
		if (entry[0] && entry[1] != SET_DELETED) {
			vector_push(out, entry[0]);
			limit--;
		}
	}
}

void python_items(struct python_heap *heap, uint64_t container, size_t limit, struct addresses *out)
{
	uint64_t items, item;

	if (python_is_in(heap, container, PYTHON_TUPLE)) {
		items = container + heap->layout->at.tuple_items;
	} else if (python_is_in(heap, container, PYTHON_LIST)) {
		items = python_field(heap, container, 1);
	} else {
		if (python_is(heap, container, "set") || python_is(heap, container, "frozenset"))
			add_set_items(heap, container, limit, out);
		return;
	}

	uint64_t count = MIN(python_field(heap, container, 0), limit);

	for (uint64_t i = 0; i < count; i++) {
		if (!remote_read(&heap->memory, items + i * PYTHON_WORD, &item, sizeof(item)))
			return;
		vector_push(out, item);
	}
}

/* The entries follow an index, whose width goes by its length. */
static struct python_table read_keys(struct python_heap *heap, uint64_t keys, uint64_t values)
{
	struct remote *memory = &heap->memory;
	struct python_table table = { .keys = keys, .values = values, .entry_size = 24 };

	if (python_has_frame_objects(heap->layout)) {
		uint64_t size = remote_u64(memory, keys + 8);

		table.count = remote_u64(memory, keys + 32);
		table.entries = keys + 40 +
				size * (size <= UINT8_MAX    ? 1
					: size <= UINT16_MAX ? 2
							     : 4);
	} else {
		table.count = remote_u64(memory, keys + 24);
		table.entries = keys + 32 + (UINT64_C(1) << remote_u8(memory, keys + 9) % 64);
		/* Where all keys are strings, which know their hash, an entry has none. */
		if (remote_u8(memory, keys + 10))
			table.entry_size = 16;
	}
	if (table.count > PYTHON_ITEMS_MAX ||
	    !remote_read(memory, table.entries + table.count * table.entry_size - 1,
			 &(uint8_t){ 0 }, 1))
		table.count = 0;
	return table;
}

struct python_table python_dict(struct python_heap *heap, uint64_t dict)
{
	if (!python_is_in(heap, dict, PYTHON_DICT))
		return (struct python_table){ 0 };

	uint64_t values = python_field(heap, dict, DICT_VALUES);

	if (values && heap->layout->minor >= 13)
		values += VALUES_HEADER;
	return read_keys(heap, python_field(heap, dict, DICT_KEYS), values);
}

struct python_table python_attributes(struct python_heap *heap, uint64_t object)
{
	const struct python_layout *layout = heap->layout;
	const struct python_type *type = python_type_of(heap, object);
	struct remote *memory = &heap->memory;

	if (python_has_frame_objects(layout) || !(type->flags & TYPE_MANAGED_DICT))
		return python_dict(heap, (int64_t)type->dict_offset > 0
						 ? remote_u64(memory, object + type->dict_offset)
						 : 0);

	/* Until its __dict__ is used, it has only values, in the order of the class's keys. */
	uint64_t dict = remote_u64(memory, object - (layout->is_free_threaded ? 8 : 24));
	uint64_t values = 0;

	if (layout->minor == 11)
		values = remote_u64(memory, object - 32);
	else if (layout->minor == 12)
		values = dict & 1 ? dict + 1 : 0;
	else if ((type->flags & TYPE_INLINE_VALUES) &&
		 remote_u8(memory, object + type->size + VALUES_ARE_VALID))
		values = object + type->size + VALUES_HEADER;
	if (!values)
		return python_dict(heap, dict);
	return read_keys(heap, remote_u64(memory, type->address + layout->at.type_keys), values);
}

uint64_t python_table_key(struct python_heap *heap, const struct python_table *table, uint64_t n)
{
	return remote_u64(&heap->memory,
			  table->entries + (n + 1) * table->entry_size - 2 * PYTHON_WORD);
}

uint64_t python_table_value(struct python_heap *heap, const struct python_table *table, uint64_t n)
{
	return remote_u64(&heap->memory,
			  table->values
				  ? table->values + n * PYTHON_WORD
				  : table->entries + (n + 1) * table->entry_size - PYTHON_WORD);
}

uint64_t python_table_find(struct python_heap *heap, struct python_table table, const char *name)
{
	const uint64_t key[] = { table.keys, (uintptr_t)name };
	bool added;
	uint64_t *index = map_obtain(&heap->key_indexes, key, sizeof(key), sizeof(*index), &added);

	while (added && *index < table.count &&
	       !python_string_is(heap, python_table_key(heap, &table, *index), name))
		++*index;
	return *index < table.count ? python_table_value(heap, &table, *index) : 0;
}

uint64_t python_method_self(struct python_heap *heap, uint64_t method)
{
	const char *type = python_type_of(heap, method)->name;

	if (strcmp(type, "method") != 0 && strcmp(type, "builtin_function_or_method") != 0 &&
	    strcmp(type, "builtin_method") != 0)
		return 0;
	return python_field(heap, method, 1);
}
