/*
 * Where a thread keeps its thread-local variables. The executable's block is fixed by the ABI. A
 * library's is found as glibc's libthread_db finds it, by the layouts that glibc publishes.
 */
#include "analysis/values/thread_local.h"

#include <gelf.h>

#define THREADS_MAX 1000000
#define LIBRARIES_MAX 65536
#define AARCH64_CONTROL_BLOCK_SIZE 16

struct glibc {
	struct target *target;
	struct remote *memory; /* its `failed` also covers a missing layout */
	const struct image *image;
	uint64_t word_size;
	uint64_t loader; /* the address of _rtld_global */
};

/* Whether the blocks follow the thread pointer, rather than end at it. */
static bool blocks_follow(const struct target *t)
{
	return t->info.arch->elf_machine == EM_AARCH64;
}

static uint64_t load_word(struct glibc *glibc, uint64_t address)
{
	return remote_uint(glibc->memory, address, glibc->word_size);
}

/* A size is one 32-bit number, and a field is three, of which the last is its offset. */
static uint64_t published(struct glibc *glibc, const char *name, uint64_t index)
{
	struct symbol symbol;
	struct cursor c = { .failed = true };

	if (module_anchor(glibc->image->module, name, &symbol))
		c = cursor_at(module_bytes(glibc->image->module, symbol.address), 4 * index);
	uint64_t number = cursor_u32(&c);

	glibc->memory->failed |= c.failed;
	return number;
}

#define OFFSET_OF(glibc, field) published(glibc, "_thread_db_" field, 2)

static bool glibc_find(struct focus *focus, struct glibc *out)
{
	struct target *t = focus->target;

	*out = (struct glibc){ .target = t,
			       .memory = &focus->memory,
			       .word_size = t->info.arch->word_size };
	out->memory->failed = false;
	for (size_t position = 0; (out->image = target_next_image(t, &position));)
		if (image_anchor(out->image, "_thread_db_pthread_tid"))
			break;
	for (size_t position = 0; out->image && !out->loader;) {
		const struct image *image = target_next_image(t, &position);

		if (!image)
			break;
		out->loader = image_anchor(image, "_rtld_global");
	}
	return out->loader != 0;
}

/* Searches one of glibc's lists of threads. 0 if the thread isn't on it. */
static uint64_t listed_thread_pointer(struct glibc *glibc, uint64_t list, pid_t tid)
{
	uint64_t link_offset = OFFSET_OF(glibc, "pthread_list"),
		 tid_offset = OFFSET_OF(glibc, "pthread_tid");
	uint64_t link = load_word(glibc, list);

	for (int i = 0; i < THREADS_MAX && link != list && !glibc->memory->failed; i++) {
		uint64_t thread = link - link_offset;
		pid_t inner_id = (pid_t)remote_u32(glibc->memory, thread + tid_offset);

		if (inner_id > 0 && target_own_id(glibc->target, inner_id) == tid)
			return thread + (blocks_follow(glibc->target)
						 ? published(glibc, "_thread_db_sizeof_pthread", 0)
						 : 0);
		link = load_word(glibc, link);
	}
	return 0;
}

/* A thread that wasn't stopped gave no thread pointer, but glibc knows it. 0 if unknown. */
static uint64_t find_thread_pointer(struct focus *focus)
{
	const struct thread_snapshot *thread = focus_thread(focus);
	struct glibc glibc;

	if (thread->thread_pointer || !glibc_find(focus, &glibc))
		return thread->thread_pointer;
	uint64_t used = glibc.loader + OFFSET_OF(&glibc, "rtld_global__dl_stack_used");
	uint64_t user = glibc.loader + OFFSET_OF(&glibc, "rtld_global__dl_stack_user");
	uint64_t found = listed_thread_pointer(&glibc, user, thread->tid)
				 ?: listed_thread_pointer(&glibc, used, thread->tid);

	return glibc.memory->failed ? 0 : found;
}

static enum absence executable_block(struct target *t, const struct image *image,
				     uint64_t thread_pointer, uint64_t *address)
{
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(module_elf(image->module), i, &segment); i++) {
		uint64_t mask = MAX(segment.p_align, 1) - 1;

		if (segment.p_type != PT_TLS)
			continue;
		/* The block keeps the alignment that its first byte has in the file. */
		if (blocks_follow(t))
			*address = thread_pointer + AARCH64_CONTROL_BLOCK_SIZE +
				   ((segment.p_vaddr - AARCH64_CONTROL_BLOCK_SIZE) & mask);
		else
			*address = thread_pointer - segment.p_memsz -
				   (-(segment.p_vaddr + segment.p_memsz) & mask);
		return PRESENT;
	}
	return ABSENT_UNSUPPORTED;
}

/* The loader's record of a library that has thread-locals. */
struct slot {
	uint64_t id, generation, link_map;
};

/* The slots are in a list of arrays, each after its length and the next array's address. */
static bool find_slot(struct glibc *glibc, uint64_t bias, struct slot *slot)
{
	uint64_t word = glibc->word_size, first_id = 0;
	uint64_t array = load_word(
		glibc, glibc->loader + OFFSET_OF(glibc, "rtld_global__dl_tls_dtv_slotinfo_list"));
	uint64_t length = load_word(glibc, array);

	for (slot->id = 0; slot->id < LIBRARIES_MAX && !glibc->memory->failed; slot->id++) {
		if (slot->id - first_id == length) {
			array = load_word(glibc, array + word);
			length = load_word(glibc, array);
			first_id = slot->id;
		}
		uint64_t entry = array + 2 * word * (1 + slot->id - first_id);

		slot->generation = load_word(glibc, entry);
		slot->link_map = load_word(glibc, entry + word);
		if (slot->link_map && load_word(glibc, slot->link_map) == bias)
			return !glibc->memory->failed;
	}
	return false;
}

static enum absence library_block(struct focus *focus, const struct image *image,
				  uint64_t thread_pointer, uint64_t *address)
{
	bool follow = blocks_follow(focus->target);
	struct glibc glibc;
	struct slot slot;

	if (!glibc_find(focus, &glibc) || !find_slot(&glibc, image->bias, &slot))
		return ABSENT_UNSUPPORTED;
	uint64_t word = glibc.word_size;
	int64_t offset = sign_extend(
		load_word(&glibc, slot.link_map + OFFSET_OF(&glibc, "link_map_l_tls_offset")),
		word);

	if (offset > 0) {
		*address = thread_pointer + (uint64_t)(follow ? offset : -offset);
		return glibc.memory->failed ? ABSENT_UNREADABLE : PRESENT;
	}
	/* A library loaded later gets its block when the thread first uses it. */
	uint64_t vector = load_word(&glibc, thread_pointer + (follow ? 0 : word));
	bool is_current = load_word(&glibc, vector) >= slot.generation;

	*address = is_current ? load_word(&glibc, vector + 2 * word * slot.id) : 0;
	if (glibc.memory->failed)
		return ABSENT_UNREADABLE;
	return sign_extend(*address, word) == -1 || *address == 0 ? ABSENT_UNALLOCATED : PRESENT;
}

enum absence thread_local_block(struct focus *focus, const struct image *image, uint64_t *address)
{
	uint64_t thread_pointer = focus_thread(focus) ? find_thread_pointer(focus) : 0;

	*address = 0;
	if (!thread_pointer)
		return ABSENT_REGISTER;
	if (image == target_main_image(focus->target))
		return executable_block(focus->target, image, thread_pointer, address);
	return library_block(focus, image, thread_pointer, address);
}
