/*
 * Hash tables from bytes to values stored in place. A zeroed map is empty. Values and key copies
 * keep their address until removed, and iterate in the order added. Keys are compared as bytes,
 * so a struct used as one must have no padding.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map {
	struct map_entry *entries;
};

void *map_find(const struct map *map, const void *key, size_t key_size);

/* The value for key, made zeroed if there was none. added may be NULL. */
void *map_obtain(struct map *map, const void *key, size_t key_size, size_t value_size, bool *added);

void map_remove(struct map *map, void *value);
size_t map_count(const struct map *map);

/* The map's copy of a value's key, with a NUL after it. size may be NULL. */
const void *map_key(const void *value, size_t *size);

void *map_first(const struct map *map);
void *map_next(const void *value);

/* Frees the entries, but nothing that their values point to, and leaves the map empty. */
void map_free(struct map *map);

/* A copy of text that lives as long as the map, and is the same for equal texts. NULL for NULL. */
const char *map_intern(struct map *map, const char *text);

/* NOLINTBEGIN(bugprone-macro-parentheses): type and variable names take none */
#define map_each(type, value, map) \
	for (type *value = map_first(map); value; value = map_next(value))
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void *map_find_u64(const struct map *map, uint64_t key)
{
	return map_find(map, &key, sizeof(key));
}

static inline void *map_obtain_u64(struct map *map, uint64_t key, size_t value_size, bool *added)
{
	return map_obtain(map, &key, sizeof(key), value_size, added);
}
