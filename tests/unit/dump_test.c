/* Writing a dump with more segments than an ELF file header can count, and reading it back. */
#include "base/duration.h"
#include "base/file.h"
#include "idle_child.h"
#include "targets/dump/write.h"

#include <stdio.h>

#define ISLANDS (PN_XNUM + 100)
#define ISLAND_WORDS \
	(2 * PAGE_BYTES / sizeof(uint64_t)) /* a page that is kept, and one that isn't */

static void dump_islands(const struct target_context *context, const uint64_t *words,
			 struct sparse_file *file)
{
	SCOPED(fd_drop) int lifeline = -1;
	SCOPED(target_drop) struct target *live = NULL;
	pid_t child = fork_idle(&lifeline);

	assert_null(process_open(child, context, &live));
	SCOPED(page_log_drop) struct page_log *log = page_log_new(live);

	page_log_freeze(log, 0);
	page_log_add_thread(log, &(struct thread_snapshot){ .tid = child });
	for (size_t i = 0; i < ISLANDS; i++) {
		uintptr_t address = (uintptr_t)&words[i * ISLAND_WORDS];

		page_log_keep(log, address, address + 1);
	}
	assert_null(sparse_file_create_scratch(file));
	assert_null(dump_write(log, false, context, file));
}

static void test_a_dump_may_have_over_65534_segments(UNUSED void **state)
{
	SCOPED(warnings_clear) struct warnings warnings = { 0 };
	struct target_context context = {
		.modules = module_store_new(&(struct module_search){ 0 }, &warnings),
		.warnings = &warnings,
		.deadline = DEADLINE_NEVER,
	};
	uint64_t *words = mmap(NULL, ISLANDS * ISLAND_WORDS * sizeof(*words),
			       PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	uint64_t *last = &words[(ISLANDS - 1) * ISLAND_WORDS], value;
	SCOPED(sparse_file_release) struct sparse_file file = { .fd = -1 };
	struct target *core = NULL;
	size_t segments;

	assert_ptr_not_equal(words, MAP_FAILED);
	*last = 0x1234;
	dump_islands(&context, words, &file);

	Elf *elf = elf_begin(file.fd, ELF_C_READ, NULL);

	assert_int_equal(elf_getphdrnum(elf, &segments), 0);
	assert_int_equal(segments, ISLANDS + 1); /* with the notes */
	elf_end(elf);

	SCOPED(memory_drop) char *path = xasprintf("/proc/self/fd/%d", file.fd);

	assert_null(core_open(path, &context, &core));
	assert_true(target_read_word(core, (uintptr_t)last, &value));
	assert_int_equal(value, 0x1234);
	assert_false(target_read_word(core, (uintptr_t)(last - 1), &value));
	assert_int_equal(warnings.list.count, 0);
	target_close(core);
	module_store_free(context.modules);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_a_dump_may_have_over_65534_segments),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
