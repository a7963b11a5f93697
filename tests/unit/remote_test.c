/* The cache of pages, on a real process: in whatever order it is read, it gives what is there. */
#include "base/file.h"
#include "idle_child.h"
#include "targets/remote.h"

/* More than the cache holds in a sweep. */
enum { AREA_BYTES = 6 << 20, HOLE_BYTES = 64 << 10 };

struct child {
	struct warnings warnings;
	struct target_context context;
	struct remote remote;
	int lifeline;
	uint8_t *area; /* shared with it */
	size_t hole;
};

static int open_child(void **state)
{
	struct child *child = *state = xcalloc(1, sizeof(*child));
	unsigned seed = 1;

	child->context.warnings = &child->warnings;
	child->context.modules = module_store_new(&(struct module_search){ 0 }, &child->warnings);
	child->area =
		mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	assert_ptr_not_equal(child->area, MAP_FAILED);
	for (size_t i = 0; i < AREA_BYTES; i++)
		child->area[i] = (uint8_t)rand_r(&seed);
	/* Off a round address, so that reading ahead runs into it from both sides. */
	child->hole =
		AREA_BYTES / 2 - (uintptr_t)child->area % HOLE_BYTES + 5 * (size_t)getpagesize();
	munmap(child->area + child->hole, HOLE_BYTES);
	assert_null(
		process_open(fork_idle(&child->lifeline), &child->context, &child->remote.target));
	return 0;
}

static int close_child(void **state)
{
	struct child *child = *state;

	remote_forget(&child->remote);
	target_close(child->remote.target);
	module_store_free(child->context.modules);
	warnings_clear(&child->warnings);
	fd_drop(&child->lifeline);
	free(child);
	return 0;
}

static void assert_reads(struct child *child, size_t at, size_t size)
{
	bool is_there = at + size <= child->hole || at >= child->hole + HOLE_BYTES;
	uint64_t expected = 0;

	if (is_there)
		memcpy(&expected, child->area + at, size);
	child->remote.failed = false;
	assert_int_equal(remote_uint(&child->remote, (uintptr_t)child->area + at, size),
			 le64toh(expected));
	assert_int_equal(child->remote.failed, !is_there);
}

static void test_reads_in_any_order_give_what_is_there(void **state)
{
	struct child *child = *state;
	unsigned seed = 2;

	for (int run = 0; run < 400; run++) {
		size_t at = (size_t)rand_r(&seed) % AREA_BYTES;
		size_t step = (size_t)(rand_r(&seed) % 8001 - 4000);

		child->remote.is_sweeping = run % 4 != 0;
		for (int i = 0; i < 200 && at <= AREA_BYTES - sizeof(uint64_t); i++, at += step)
			assert_reads(child, at, 1 + (size_t)rand_r(&seed) % sizeof(uint64_t));
	}
}

static void test_a_sweep_loses_nothing_beside_a_hole(void **state)
{
	struct child *child = *state;

	child->remote.is_sweeping = true;
	for (size_t at = 0; at < AREA_BYTES; at += PAGE_BYTES)
		assert_reads(child, at, sizeof(uint64_t));
	remote_forget(&child->remote);
	for (size_t end = AREA_BYTES; end > 0; end -= PAGE_BYTES)
		assert_reads(child, end - sizeof(uint64_t), sizeof(uint64_t));
}

static void test_a_change_is_seen_only_after_forgetting(void **state)
{
	struct child *child = *state;
	uint8_t before = child->area[0];

	assert_reads(child, 0, 1);
	child->area[0]++;
	assert_int_equal(remote_u8(&child->remote, (uintptr_t)child->area), before);
	remote_forget(&child->remote);
	assert_reads(child, 0, 1);
}

#define ON_CHILD(test) cmocka_unit_test_setup_teardown(test, open_child, close_child)

int main(void)
{
	const struct CMUnitTest tests[] = {
		ON_CHILD(test_reads_in_any_order_give_what_is_there),
		ON_CHILD(test_a_sweep_loses_nothing_beside_a_hole),
		ON_CHILD(test_a_change_is_seen_only_after_forgetting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
