/* The dynamic loader's list: DT_DEBUG, then r_debug, then a chain of link_map. */
#include "targets/link_map.h"

#include "targets/remote.h"

#include <elf.h>

#define DYNAMIC_ENTRIES_MAX 4096
#define LIBRARIES_MAX 10000

/* The public members of each structure, a word apiece. */
enum { ENTRY_TAG, ENTRY_VALUE, ENTRY_WORDS };
enum { DEBUG_VERSION, DEBUG_FIRST, DEBUG_BREAKPOINT, DEBUG_STATE, DEBUG_LOADER, DEBUG_WORDS };
enum { LINK_BIAS, LINK_NAME, LINK_DYNAMIC, LINK_NEXT, LINK_PREVIOUS, LINK_WORDS };

static bool read_words(struct remote *memory, uint64_t address, uint64_t *words, size_t count)
{
	size_t word = memory->target->info.arch->word_size;

	memory->failed = false;
	for (size_t i = 0; i < count; i++)
		words[i] = remote_uint(memory, address + i * word, word);
	return !memory->failed;
}

static uint64_t find_first_link(struct remote *memory, uint64_t dynamic)
{
	size_t size = (size_t)ENTRY_WORDS * memory->target->info.arch->word_size;
	uint64_t entry[ENTRY_WORDS], debug[DEBUG_WORDS];

	for (size_t i = 0; dynamic && i < DYNAMIC_ENTRIES_MAX; i++) {
		if (!read_words(memory, dynamic + i * size, entry, ENTRY_WORDS) ||
		    entry[ENTRY_TAG] == DT_NULL)
			break;
		if (entry[ENTRY_TAG] == DT_DEBUG &&
		    read_words(memory, entry[ENTRY_VALUE], debug, DEBUG_WORDS))
			return debug[DEBUG_FIRST];
	}
	return 0;
}

struct link_map_list link_map_read(struct target *t, uint64_t dynamic)
{
	SCOPED(remote_forget) struct remote memory = { .target = t };
	struct link_map_list list = { 0 };
	uint64_t link[LINK_WORDS];
	uint64_t previous = 0;

	/* Each link must point back to the one before it, which no cycle can keep up. */
	for (uint64_t address = find_first_link(&memory, dynamic);
	     address && list.count < LIBRARIES_MAX &&
	     read_words(&memory, address, link, LINK_WORDS) && link[LINK_PREVIOUS] == previous;
	     previous = address, address = link[LINK_NEXT])
		vector_push(&list, (struct link_map_entry){ .bias = link[LINK_BIAS],
							    .name = link[LINK_NAME],
							    .dynamic = link[LINK_DYNAMIC] });
	return list;
}
