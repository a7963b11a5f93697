/*
 * The bounds-checked reader of untrusted little-endian bytes. An overrun yields zeros or NULL and
 * latches `failed`, so a parser may read a whole record and check once.
 */
#pragma once

#include <endian.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct cursor {
	const uint8_t *at;
	size_t left;
	bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t size)
{
	return (struct cursor){ .at = bytes, .left = size };
}

/* Steps over size bytes and gives their address. */
static inline const void *cursor_take(struct cursor *c, uint64_t size)
{
	const uint8_t *start = c->at;

	if (c->failed || size > c->left || !start) {
		c->failed = true;
		c->left = 0;
		return NULL;
	}
	c->at += size;
	c->left -= size;
	return start;
}

/* Steps over size bytes and gives a cursor over just those. */
static inline struct cursor cursor_slice(struct cursor *c, uint64_t size)
{
	const void *start = cursor_take(c, size);

	return start ? cursor_over(start, size) : (struct cursor){ .failed = true };
}

/* A new cursor that starts offset bytes further on. */
static inline struct cursor cursor_at(struct cursor c, uint64_t offset)
{
	cursor_take(&c, offset);
	return c;
}

/* An unsigned integer of up to 8 bytes. */
static inline uint64_t cursor_uint(struct cursor *c, size_t size)
{
	uint64_t value = 0;
	const void *bytes = cursor_take(c, size <= sizeof(value) ? size : UINT64_MAX);

	/* A copy of a constant size is one load, and a machine's word is the usual size. */
	if (bytes && size == sizeof(value))
		memcpy(&value, bytes, sizeof(value));
	else if (bytes)
		memcpy(&value, bytes, size);
	return le64toh(value);
}

static inline uint8_t cursor_u8(struct cursor *c)
{
	return (uint8_t)cursor_uint(c, 1);
}

static inline uint16_t cursor_u16(struct cursor *c)
{
	return (uint16_t)cursor_uint(c, 2);
}

static inline uint32_t cursor_u32(struct cursor *c)
{
	return (uint32_t)cursor_uint(c, 4);
}

static inline uint64_t cursor_u64(struct cursor *c)
{
	return cursor_uint(c, 8);
}

/* Seven bits to a byte, lowest first; a byte's top bit says that another follows. */
static inline uint64_t cursor_varint(struct cursor *c)
{
	uint64_t value = 0;
	uint8_t byte = 0x80;

	for (unsigned shift = 0; (byte & 0x80) && shift < 64; shift += 7) {
		byte = cursor_u8(c);
		value |= (uint64_t)(byte & 0x7f) << shift;
	}
	return value;
}

/* A string that ends within the bytes. */
static inline const char *cursor_string(struct cursor *c)
{
	return cursor_take(c, c->left ? strnlen((const char *)c->at, c->left) + 1 : 1);
}

/* The low size bytes of value, read as a signed integer. */
static inline int64_t sign_extend(uint64_t value, size_t size)
{
	unsigned spare = size && size < 8 ? 64 - 8 * (unsigned)size : 0;

	return (int64_t)(value << spare) >> spare;
}

/* Starts fetching the next size bytes into the CPU's cache. */
static inline void cursor_prefetch(struct cursor c, size_t size)
{
	enum { CACHE_LINE_BYTES = 64 };

	for (size_t offset = 0; offset < size && offset < c.left; offset += CACHE_LINE_BYTES)
		__builtin_prefetch(c.at + offset);
}
