/* The one user of uthash, so that its macros expand once. */
#include "base/map.h"

#include "base/memory.h"

/* Most keys are a few addresses, for which a multiply per word beats uthash's byte mixing. */
static unsigned hash_bytes(const void *key, size_t size)
{
	const char *bytes = key;
	uint64_t hash = size;

	for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
		uint64_t word = 0;

		if (size - at >= sizeof(word))
			memcpy(&word, bytes + at, sizeof(word));
		else
			memcpy(&word, bytes + at, size - at);
		hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
		hash ^= hash >> 32;
	}
	/* uthash stops growing for good if the low bits cluster, so every byte must reach them. */
	return (unsigned)(hash * 0x9e3779b97f4a7c15U >> 32);
}

#define HASH_FUNCTION(key, size, hash) ((hash) = hash_bytes(key, size))
#define uthash_malloc(size) xmalloc(size)
#include <uthash.h>

struct map_entry {
	UT_hash_handle hh;
	_Alignas(max_align_t) char value[]; /* then the key */
};

static struct map_entry *entry_of(const void *value)
{
	return (struct map_entry *)((const char *)value - offsetof(struct map_entry, value));
}

static void *value_of(struct map_entry *entry)
{
	return entry ? entry->value : NULL;
}

void *map_find(const struct map *map, const void *key, size_t key_size)
{
	struct map_entry *entry;

	HASH_FIND(hh, map->entries, key, key_size, entry);
	return value_of(entry);
}

void *map_obtain(struct map *map, const void *key, size_t key_size, size_t value_size, bool *added)
{
	void *value = map_find(map, key, key_size);

	if (added)
		*added = !value;
	if (value)
		return value;

	size_t key_offset = roundup(value_size, sizeof(uint64_t));
	struct map_entry *entry = xcalloc(1, sizeof(*entry) + key_offset + key_size + 1);
	char *key_copy = memcpy(entry->value + key_offset, key, key_size);

	HASH_ADD_KEYPTR(hh, map->entries, key_copy, key_size, entry);
	return entry->value;
}

void map_remove(struct map *map, void *value)
{
	struct map_entry *entry = entry_of(value);

	HASH_DELETE(hh, map->entries, entry);
	free(entry);
}

size_t map_count(const struct map *map)
{
	return HASH_COUNT(map->entries);
}

const void *map_key(const void *value, size_t *size)
{
	const struct map_entry *entry = entry_of(value);

	if (size)
		*size = entry->hh.keylen;
	return entry->hh.key;
}

void *map_first(const struct map *map)
{
	return value_of(map->entries);
}

void *map_next(const void *value)
{
	return value_of(entry_of(value)->hh.next);
}

void map_free(struct map *map)
{
	struct map_entry *next = map->entries;

	HASH_CLEAR(hh, map->entries);
	while (next) {
		struct map_entry *entry = next;

		next = entry->hh.next;
		free(entry);
	}
}

const char *map_intern(struct map *map, const char *text)
{
	return text ? map_key(map_obtain(map, text, strlen(text), 0, NULL), NULL) : NULL;
}
