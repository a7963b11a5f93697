/*
 * Reading CPython's objects. Any address may be stale, so each function checks the type that it
 * needs, and gives 0, NULL or false for anything else.
 */
#pragma once

#include "base/addresses.h"
#include "runtimes/python/layout.h"
#include "targets/remote.h"

#define PYTHON_WORD UINT64_C(8)
/* No container is read past this many items. */
#define PYTHON_ITEMS_MAX (4 << 20)

#define PYTHON_RECENT_TYPES 61

/* What has been read of the objects. Any may be freed, so this lasts for one look. */
struct python_heap {
	const struct python_layout *layout;
	struct remote memory;
	struct map types, key_indexes;
	const struct python_type *recent_types[PYTHON_RECENT_TYPES]; /* they spare most look-ups */
	struct map places, local_names;                              /* of code.c */
};

struct python_type {
	uint64_t address;
	char name[64]; /* with its module only if it is written in C; empty if this is no type */
	uint64_t flags, size, dict_offset, base;
};

/* The bits of a type's flags that say which built-in type it is or derives from. */
enum python_family {
	PYTHON_INT = 1 << 24,
	PYTHON_LIST = 1 << 25,
	PYTHON_TUPLE = 1 << 26,
	PYTHON_BYTES = 1 << 27,
	PYTHON_STRING = 1 << 28,
	PYTHON_DICT = 1 << 29,
};

void python_heap_forget(struct python_heap *heap);

/* The nth word after the header that every object has. */
static inline uint64_t python_field(struct python_heap *heap, uint64_t object, unsigned n)
{
	return remote_u64(&heap->memory, object + heap->layout->header + n * PYTHON_WORD);
}

/* Neither is ever NULL. */
const struct python_type *python_type_at(struct python_heap *heap, uint64_t address);
const struct python_type *python_type_of(struct python_heap *heap, uint64_t object);

/* Whether its type has just that name. */
bool python_is(struct python_heap *heap, uint64_t object, const char *type_name);

bool python_is_in(struct python_heap *heap, uint64_t object, enum python_family family);

/* The object's type or the base of it that has that name, or NULL. */
const struct python_type *python_base_named(struct python_heap *heap, uint64_t object,
					    const char *name);

/* Neither None nor missing. */
bool python_is_set(struct python_heap *heap, uint64_t object);

/* At most limit characters, as UTF-8, which the caller frees. */
char *python_string(struct python_heap *heap, uint64_t string, size_t limit);

/* text is ASCII. */
bool python_string_is(struct python_heap *heap, uint64_t string, const char *text);

/* A copy that lives as long as the module store. */
const char *python_intern(struct python_heap *heap, const char *text);
const char *python_intern_string(struct python_heap *heap, uint64_t string);

/* False also for one that does not fit. */
bool python_integer(struct python_heap *heap, uint64_t object, int64_t *out);

/* A float or an int. */
bool python_number(struct python_heap *heap, uint64_t object, double *out);

/* Adds the items of a tuple, a list or a set, up to limit of them. */
void python_items(struct python_heap *heap, uint64_t container, size_t limit,
		  struct addresses *out);

/* A dictionary, or an object's attributes, whose keys may be shared by its class. */
struct python_table {
	uint64_t keys, entries, count, values;
	unsigned entry_size;
};

/* Each is empty if there is none. */
struct python_table python_dict(struct python_heap *heap, uint64_t dict);
struct python_table python_attributes(struct python_heap *heap, uint64_t object);

/* Of an entry below the table's count. One that is not in use has the value 0. */
uint64_t python_table_key(struct python_heap *heap, const struct python_table *table, uint64_t n);
uint64_t python_table_value(struct python_heap *heap, const struct python_table *table, uint64_t n);

/* name is ASCII, and lasts as long as the look. */
uint64_t python_table_find(struct python_heap *heap, struct python_table table, const char *name);

static inline uint64_t python_attribute(struct python_heap *heap, uint64_t object, const char *name)
{
	return python_table_find(heap, python_attributes(heap, object), name);
}

/* The object that a method is bound to, whether it is written in Python or in C. */
uint64_t python_method_self(struct python_heap *heap, uint64_t method);
