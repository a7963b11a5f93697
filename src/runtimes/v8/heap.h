/*
 * Reading V8's heap. A value is a tagged word: an object's address plus one, or a small integer
 * (a Smi) in the upper half. What can't be read is 0, which no check of a type lets through.
 */
#pragma once

#include "runtimes/v8/layout.h"
#include "targets/remote.h"

#define V8_WORD 8
#define V8_NO_TYPE (-1)

struct v8_heap {
	struct v8_layout layout;
	const struct v8_constants *is; /* the layout's */
	struct remote memory;
};

static inline bool v8_is_object(uint64_t value)
{
	return (value & 7) == 1 && value >> 56 == 0;
}

static inline bool v8_is_smi(uint64_t value)
{
	return (uint32_t)value == 0;
}

static inline int32_t v8_smi(uint64_t value)
{
	return (int32_t)(value >> 32);
}

static inline uint64_t v8_address(uint64_t object, int64_t offset)
{
	return object - 1 + (uint64_t)offset;
}

uint64_t v8_field(struct v8_heap *heap, uint64_t object, int64_t offset);

/* The instance type of the objects that have this map, or V8_NO_TYPE. */
int32_t v8_map_type(struct v8_heap *heap, uint64_t map);
int32_t v8_type(struct v8_heap *heap, uint64_t value);

/* value if it has that type, else 0. */
uint64_t v8_cast(struct v8_heap *heap, uint64_t value, int32_t type);

/* An element of any kind of array of values, strong or weak; 0 past its end. */
uint64_t v8_element(struct v8_heap *heap, uint64_t array, int64_t index);

struct v8_bytes {
	uint8_t *items;
	size_t count;
};

/* A copy of a byte array or of bytecode, which the caller frees. Empty if value is neither. */
struct v8_bytes v8_read_bytes(struct v8_heap *heap, uint64_t value);

bool v8_is_string(struct v8_heap *heap, uint64_t value);
uint32_t v8_string_length(struct v8_heap *heap, uint64_t string);

/* The first count UTF-16 units of a string of any kind. */
bool v8_read_units(struct v8_heap *heap, uint64_t string, uint16_t *units, uint32_t count);

/* A name in UTF-8, which the caller frees. NULL if value is no string. */
char *v8_read_name(struct v8_heap *heap, uint64_t value);
