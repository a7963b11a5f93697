/*
 * Ruby's objects, threads and table of names. A stripped build has to be searched for the last two.
 */
#include "runtimes/ruby/ruby.h"

#define THREADS_MAX 100000
#define DATA_BYTES_MAX (4U << 20)
/* Ruby may still be starting, but a search is too slow for every tick. */
#define SEARCHES_MAX 16

enum { VM_MAIN_THREAD = 40, THREAD_VM = 32 };
enum { STRING_LENGTH = 16, STRING_TEXT = 24, ARRAY_LENGTH = 16, ARRAY_ITEMS = 32 };

/* It says that a string lies outside its object, but that an array lies inside. */
#define FLAG_PLACE (1U << 13)
#define STRING_LENGTH_SHIFT 14
#define ARRAY_LENGTH_SHIFT 15

/* The table is the last id, a hash, and then an array of arrays of pairs: a string and a symbol. */
#define NAMES_ARRAY 16
#define NAMES_PER_ARRAY 512
#define LAST_ID_MIN 1000
#define LAST_ID_MAX (1U << 24)
#define ID_SCOPE_BITS 4
#define OPERATOR_ID_MAX 255 /* these have no scope */

static uint64_t flags_if(struct remote *memory, uint64_t object, unsigned type)
{
	uint64_t flags = object && object % sizeof(object) == 0 ? remote_u64(memory, object) : 0;

	return (flags & TYPE_MASK) == type ? flags : 0;
}

char *ruby_string(struct ruby *ruby, uint64_t string)
{
	struct remote *memory = &ruby->memory;
	uint64_t flags = flags_if(memory, string, TYPE_STRING);

	if (!flags)
		return NULL;
	if (!(flags & FLAG_PLACE) && ruby->layout->length_in_flags)
		return script_text(memory, string + STRING_LENGTH,
				   flags >> STRING_LENGTH_SHIFT & 31);
	return script_text(memory,
			   flags & FLAG_PLACE ? remote_u64(memory, string + STRING_TEXT)
					      : string + STRING_TEXT,
			   remote_u64(memory, string + STRING_LENGTH));
}

uint64_t ruby_array_item(struct ruby *ruby, uint64_t array, uint64_t index)
{
	struct remote *memory = &ruby->memory;
	uint64_t flags = flags_if(memory, array, TYPE_ARRAY);
	uint64_t inner_length =
		flags >> ARRAY_LENGTH_SHIFT & (ruby->layout->length_in_flags ? 3 : 127);

	if (!flags ||
	    index >= (flags & FLAG_PLACE ? inner_length : remote_u64(memory, array + ARRAY_LENGTH)))
		return 0;
	return remote_u64(memory, (flags & FLAG_PLACE ? array + ARRAY_LENGTH
						      : remote_u64(memory, array + ARRAY_ITEMS)) +
					  index * sizeof(array));
}

static char *name_in(struct ruby *ruby, uint64_t arrays, uint64_t id)
{
	uint64_t serial = id > OPERATOR_ID_MAX ? id >> ID_SCOPE_BITS : id;
	uint64_t pairs = ruby_array_item(ruby, arrays, serial / NAMES_PER_ARRAY);

	return ruby_string(ruby, ruby_array_item(ruby, pairs, 2 * (serial % NAMES_PER_ARRAY)));
}

char *ruby_name(struct ruby *ruby, uint64_t id)
{
	return ruby->names ? name_in(ruby, remote_u64(&ruby->memory, ruby->names + NAMES_ARRAY), id)
			   : NULL;
}

static bool points_to_data(struct target *t, uint64_t word)
{
	const struct mapping *mapping =
		word % sizeof(word) ? NULL : address_space_mapping_at(t->space, word);

	return mapping && (mapping->protection & PROT_WRITE) &&
	       (!mapping->path || mapping->path[0] == '[');
}

static bool is_vm(struct ruby *ruby, uint64_t word)
{
	struct target *t = ruby->target;
	uint64_t thread, back;

	return points_to_data(t, word) && target_read_word(t, word + VM_MAIN_THREAD, &thread) &&
	       points_to_data(t, thread) && target_read_word(t, thread + THREAD_VM, &back) &&
	       back == word && target_read_word(t, thread + ruby->layout->thread_context, &back) &&
	       target_read_word(t, back + CONTEXT_THREAD, &back) && back == thread;
}

static bool is_names(struct ruby *ruby, const uint64_t *words)
{
	if (words[0] < LAST_ID_MIN || words[0] > LAST_ID_MAX ||
	    !points_to_data(ruby->target, words[2]))
		return false;

	SCOPED(memory_drop) char *plus = name_in(ruby, words[2], '+');

	return plus && strcmp(plus, "+") == 0;
}

static void search_mapping(struct ruby *ruby, const struct mapping *mapping)
{
	size_t size = MIN(mapping->end - mapping->start, DATA_BYTES_MAX);
	SCOPED(memory_drop) uint64_t *words = xmalloc(size);
	size_t count = target_read_some(ruby->target, mapping->start, words, size) / sizeof(*words);

	for (size_t i = 0; i + 2 < count && !(ruby->vm && ruby->names); i++) {
		if (!ruby->vm && is_vm(ruby, words[i]))
			ruby->vm = words[i];
		if (!ruby->names && is_names(ruby, &words[i]))
			ruby->names = mapping->start + i * sizeof(*words);
	}
}

/* In the image's data, which goes on past the mappings of its file. */
static void find_globals(struct ruby *ruby)
{
	struct address_space *space = ruby->target->space;
	size_t count;
	const struct mapping *mappings = address_space_mappings(space, &count);
	uint64_t vm;

	if (target_read_word(ruby->target, image_anchor(ruby->image, "ruby_current_vm_ptr"), &vm) &&
	    is_vm(ruby, vm))
		ruby->vm = vm;
	for (size_t i = 1; i < count && !(ruby->vm && ruby->names); i++)
		if ((mappings[i].protection & PROT_WRITE) &&
		    (mappings[i].image == ruby->image ||
		     (!mappings[i].path && mappings[i - 1].image == ruby->image)))
			search_mapping(ruby, &mappings[i]);
	ruby->memory.failed = false;
}

void ruby_list_threads(struct ruby *ruby)
{
	struct remote *memory = &ruby->memory;

	if (ruby->threads_listed)
		return;
	ruby->threads_listed = true;
	ruby->threads.count = 0;
	if (!(ruby->vm && ruby->names) && ruby->searches++ < SEARCHES_MAX)
		find_globals(ruby);
	if (!ruby->vm) {
		target_note_blind_spot(
			ruby->target, WARNING_RUNTIME_UNREADABLE,
			"Ruby's virtual machine was not found, so only native frames are shown");
		return;
	}

	/* The list is a ring, whose head is the one node that is no thread. */
	SCOPED(map_free) struct map seen = { 0 };
	uint64_t node = remote_u64(memory, ruby->vm + VM_MAIN_THREAD);

	while (node && !map_find_u64(&seen, node) && map_count(&seen) < THREADS_MAX) {
		uint64_t context = remote_u64(memory, node + ruby->layout->thread_context);

		if (remote_u64(memory, node + THREAD_VM) == ruby->vm &&
		    remote_u64(memory, context + CONTEXT_THREAD) == node)
			vector_push(&ruby->threads, (struct ruby_thread){ node, context });
		else
			ruby->list_head = node;
		map_obtain_u64(&seen, node, 0, NULL);
		node = remote_u64(memory, node);
	}
	/* Those that have ended leave their addresses to others. */
	if (map_count(&ruby->tids) > THREADS_MAX)
		map_free(&ruby->tids);
}
