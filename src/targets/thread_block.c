/* The C libraries' thread control blocks. */
#include "targets/thread_block.h"

/*
 * glibc's block holds the first values of pthread_getspecific, and right after them a pointer to
 * their start, by which it can be recognised. The id comes a little before, and the join state
 * after the other pointers.
 */
#define VALUES_WORDS 64
#define ID_TO_VALUES_WORDS 8
#define POINTERS_WORDS 32
#define POINTERS_TO_JOIN_STATE_MAX 64
#define GLIBC_I386_ID 0x68

/* The block starts at the thread pointer on x86, and ends there on aarch64. */
#define BLOCK_BYTES_MAX 2560

/* musl's starts with a pointer to itself. */
static const struct musl_layout {
	const struct arch *arch;
	int64_t start, id;
} musl_layouts[] = {
	{ &arch_x86_64, 0, 48 },
	{ &arch_i386, 0, 24 },
	{ &arch_aarch64, -200, -168 },
};

/* The address of the id in a glibc block whose pointer to its values lies in that range; or 0. */
static uint64_t find_glibc_id(struct target *t, uint64_t from, uint64_t size)
{
	uint64_t word = t->info.arch->word_size, pointer;

	for (uint64_t at = from & -word; at - (from & -word) < size; at += word)
		if (target_read_word(t, at, &pointer) && pointer == at - VALUES_WORDS * word)
			return pointer - ID_TO_VALUES_WORDS * word;
	return 0;
}

bool thread_block_id_offset(struct target *t, uint64_t thread_pointer, int64_t *offset)
{
	const struct arch *arch = t->info.arch;
	uint64_t from = thread_pointer - (arch == &arch_aarch64 ? BLOCK_BYTES_MAX : 0);
	uint64_t id = find_glibc_id(t, from, BLOCK_BYTES_MAX), self;

	if (id) {
		/* There, an unused word followed the id until 2.43. */
		*offset = arch == &arch_i386 ? GLIBC_I386_ID : (int64_t)(id - thread_pointer);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(musl_layouts); i++) {
		uint64_t start = thread_pointer + (uint64_t)musl_layouts[i].start;

		if (musl_layouts[i].arch == arch && target_read_word(t, start, &self) &&
		    self == start) {
			*offset = musl_layouts[i].id;
			return true;
		}
	}
	return false;
}

uint32_t thread_block_id_by_join_state(struct target *t, uint64_t address)
{
	uint64_t from = address - POINTERS_TO_JOIN_STATE_MAX -
			POINTERS_WORDS * (uint64_t)t->info.arch->word_size;
	uint64_t place = find_glibc_id(t, from, POINTERS_TO_JOIN_STATE_MAX), id = 0;

	return place && target_read_uint(t, place, sizeof(uint32_t), &id) ? (uint32_t)id : 0;
}

uint32_t thread_block_id_of_pthread(struct target *t, uint64_t pthread)
{
	uint64_t place = target_read_word(t, pthread, &(uint64_t){ 0 })
				 ? find_glibc_id(t, pthread, BLOCK_BYTES_MAX)
				 : 0;
	uint64_t id = 0;

	if (place && t->info.arch == &arch_i386)
		place = pthread + GLIBC_I386_ID;
	return place && target_read_uint(t, place, sizeof(uint32_t), &id) ? (uint32_t)id : 0;
}
