/* Growable typed arrays. A zeroed vector is empty; growing one moves its items. */
#pragma once

#include "base/memory.h"

#include <stddef.h>
#include <stdint.h>

/* NOLINTBEGIN(bugprone-macro-parentheses): type and variable names take none */
#define VECTOR(type)                    \
	struct {                        \
		type *items;            \
		size_t count, capacity; \
	}

/* Declares `item`, a pointer to each in turn. */
#define vector_each(item, v) \
	for (typeof(&*(v)->items) item = (v)->items; item && item < (v)->items + (v)->count; item++)
/* NOLINTEND(bugprone-macro-parentheses) */

#define vector_item_size(v) sizeof(typeof(*(v)->items))

/* Makes room for `more` further items. */
#define vector_reserve(v, more)                                                     \
	((v)->items = vector_grown((v)->items, &(v)->capacity, (v)->count + (more), \
				   vector_item_size(v)))

#define vector_push(v, ...)                                  \
	({                                                   \
		typeof(*(v)->items) pushed_ = (__VA_ARGS__); \
		vector_reserve(v, 1);                        \
		(v)->items[(v)->count++] = pushed_;          \
	})

/* Adds a zeroed item and gives its address. */
#define vector_append(v)       \
	(vector_reserve(v, 1), \
	 (typeof((v)->items))memset(&(v)->items[(v)->count++], 0, vector_item_size(v)))

#define vector_insert(v, index, ...)                                     \
	({                                                               \
		typeof(*(v)->items) inserted_ = (__VA_ARGS__);           \
		vector_reserve(v, 1);                                    \
		memmove((v)->items + (index) + 1, (v)->items + (index),  \
			((v)->count++ - (index)) * vector_item_size(v)); \
		(v)->items[index] = inserted_;                           \
	})

#define vector_last(v) (&(v)->items[(v)->count - 1])

#define vector_sort(v, compare) \
	((v)->count ? qsort((v)->items, (v)->count, vector_item_size(v), compare) : (void)0)

/* In a vector sorted by a uint64_t field: the last item whose field is at most key, or NULL. */
#define vector_floor(v, field, key)                                                         \
	((typeof((v)->items))vector_floor_item((v)->items, (v)->count, vector_item_size(v), \
					       offsetof(typeof(*(v)->items), field), key))

#define vector_free(v) (free((v)->items), (v)->items = NULL, (v)->count = (v)->capacity = 0)

/* For `SCOPED(vector_drop) VECTOR(int) numbers = { 0 }`: items is the first member. */
#define vector_drop memory_drop

/* -1, 0 or 1, for sort callbacks. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline void *vector_grown(void *items, size_t *capacity, size_t needed, size_t item_size)
{
	if (items && needed <= *capacity)
		return items;
	*capacity = MAX(needed, *capacity ? *capacity * 2 : 8);
	return xrealloc(items, *capacity * item_size);
}

static inline void *vector_floor_item(const void *items, size_t count, size_t item_size,
				      size_t key_offset, uint64_t key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;
		const char *item = (const char *)items + middle * item_size;

		if (*(const uint64_t *)(item + key_offset) <= key)
			low = middle + 1;
		else
			count = middle;
	}
	return low ? (char *)items + (low - 1) * item_size : NULL;
}
