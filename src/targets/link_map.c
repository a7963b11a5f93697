/* The dynamic loader's list: DT_DEBUG, then r_debug, then a chain of link_map. */
#include "targets/link_map.h"

#include <elf.h>

#define DYNAMIC_ENTRIES_MAX 4096
#define LIBRARIES_MAX 10000
#define WORDS_MAX 5
/* DT_DEBUG comes after the names of the libraries and about a dozen other entries. */
#define DYNAMIC_ENTRIES_AT_ONCE 32

/* The public members of each structure, a word apiece. */
enum { DEBUG_VERSION, DEBUG_FIRST, DEBUG_BREAKPOINT, DEBUG_STATE, DEBUG_LOADER, DEBUG_WORDS };
enum { LINK_BIAS, LINK_NAME, LINK_DYNAMIC, LINK_NEXT, LINK_PREVIOUS, LINK_WORDS };

static bool read_words(struct target *t, uint64_t address, uint64_t *words, size_t count)
{
	size_t word = t->info.arch->word_size;
	uint8_t bytes[WORDS_MAX * sizeof(*words)];
	struct cursor c = cursor_over(bytes, target_read_some(t, address, bytes, count * word));

	for (size_t i = 0; i < count; i++)
		words[i] = cursor_uint(&c, word);
	return !c.failed;
}

/* The dynamic section is pairs of words: a tag and a value. */
static uint64_t find_first_link(struct target *t, uint64_t dynamic)
{
	size_t word = t->info.arch->word_size, size = 2 * word * DYNAMIC_ENTRIES_AT_ONCE;
	uint64_t entries[2 * DYNAMIC_ENTRIES_AT_ONCE], debug[DEBUG_WORDS];
	struct cursor c = { 0 };

	for (size_t i = 0; dynamic && i < DYNAMIC_ENTRIES_MAX; i++) {
		if (!c.left)
			c = cursor_over(entries,
					target_read_some(t, dynamic + 2 * word * i, entries, size));

		uint64_t tag = cursor_uint(&c, word), value = cursor_uint(&c, word);

		if (c.failed || tag == DT_NULL)
			break;
		if (tag == DT_DEBUG && read_words(t, value, debug, DEBUG_WORDS))
			return debug[DEBUG_FIRST];
	}
	return 0;
}

struct link_map_list link_map_read(struct target *t, uint64_t dynamic)
{
	struct link_map_list list = { 0 };
	uint64_t link[LINK_WORDS];
	uint64_t previous = 0;

	/* Each link must point back to the one before it, which no cycle can keep up. */
	for (uint64_t address = find_first_link(t, dynamic);
	     address && list.count < LIBRARIES_MAX && read_words(t, address, link, LINK_WORDS) &&
	     link[LINK_PREVIOUS] == previous;
	     previous = address, address = link[LINK_NEXT])
		vector_push(&list, (struct link_map_entry){ .bias = link[LINK_BIAS],
							    .name = link[LINK_NAME],
							    .dynamic = link[LINK_DYNAMIC] });
	return list;
}
