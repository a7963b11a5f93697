/* Perf maps and jitdump files, as they grow and when they are damaged. */
#include "symbols/names/jit_map.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>

#include <cmocka.h>

struct fixture {
	FILE *file;
	struct jit_map *map;
	struct location_pool pool;
};

static struct fixture fixture_new(enum jit_format format)
{
	const uint32_t header[10] = { 0x4a695444, 1, sizeof(header) };
	struct fixture f = { .file = tmpfile(), .map = jit_map_new(format) };

	if (format == JIT_DUMP)
		fwrite(header, sizeof(header), 1, f.file);
	return f;
}

static void fixture_drop(struct fixture *f)
{
	fclose(f->file);
	jit_map_free(f->map);
	location_pool_free(&f->pool);
}

static const char *name_at(struct fixture *f, uint64_t address, uint64_t time)
{
	fflush(f->file);
	assert_null(jit_map_update(f->map, fileno(f->file)));

	const struct location *location = jit_map_find(f->map, address, time, &f->pool);

	return location ? location->function : "none";
}

static void put_load(struct fixture *f, uint64_t time, uint64_t start, uint64_t size,
		     const char *name)
{
	uint64_t words[] = { (56 + strlen(name) + 1 + size) << 32, time, 0, start, start, size, 0 };

	fwrite(words, sizeof(words), 1, f->file);
	fwrite(name, strlen(name) + 1, 1, f->file);
	while (size-- > 0)
		fputc(0x90, f->file);
}

static void test_lines_are_read_however_they_are_spelt(UNUSED void **state)
{
	SCOPED(fixture_drop) struct fixture f = fixture_new(JIT_PERF_MAP);

	fputs("\xef\xbb\xbf"
	      "1000 10 first\r\n\nnonsense\n0x2000\t0x10\ttwo words \n3000 10\n"
	      "ffffffffffffff00 1000 wraps\n4000 10 unfini",
	      f.file);
	assert_string_equal(name_at(&f, 0x100f, 0), "first");
	assert_string_equal(name_at(&f, 0x1010, 0), "none");
	assert_string_equal(name_at(&f, 0x2000, 0), "two words");
	assert_string_equal(name_at(&f, 0x3000, 0), "none");
	assert_string_equal(name_at(&f, 0x10, 0), "none");
	assert_string_equal(name_at(&f, 0x4000, 0), "none");
	fputs("shed\n", f.file);
	assert_string_equal(name_at(&f, 0x4000, 0), "unfinished");
}

static void test_the_latest_of_overlapping_entries_wins(UNUSED void **state)
{
	SCOPED(fixture_drop) struct fixture f = fixture_new(JIT_PERF_MAP);
	unsigned seed = 1;
	int painted[20100] = { 0 };

	for (int entry = 1; entry <= 3000; entry++) {
		int start = rand_r(&seed) % 20000, size = 1 + rand_r(&seed) % 40;
		int probe = rand_r(&seed) % 20000;

		fprintf(f.file, "%x %x %d\n", start, size, entry);
		while (size-- > 0)
			painted[start + size] = entry;
		assert_int_equal(atoi(name_at(&f, probe, JIT_TIME_LATEST)), painted[probe]);
	}
}

static void test_a_jitdump_is_searched_by_time(UNUSED void **state)
{
	SCOPED(fixture_drop) struct fixture f = fixture_new(JIT_DUMP);
	const uint64_t move[] = { UINT64_C(64) << 32 | 1, 300, 0, 0x5000, 0x1000, 0x5000, 16, 0 };

	put_load(&f, 50, 0x10000000, 3 << 20, "larger than a window");
	put_load(&f, 100, 0x1000, 16, "old");
	put_load(&f, 200, 0x1000, 16, "new");
	fwrite(move, sizeof(move), 1, f.file);
	assert_string_equal(name_at(&f, 0x10200000, 50), "larger than a window");
	assert_string_equal(name_at(&f, 0x1008, 99), "none");
	assert_string_equal(name_at(&f, 0x1008, 199), "old");
	assert_string_equal(name_at(&f, 0x1008, 200), "new");
	assert_string_equal(name_at(&f, 0x5008, 299), "none");
	assert_string_equal(name_at(&f, 0x5008, JIT_TIME_LATEST), "new");
}

static void test_a_damaged_jitdump_keeps_what_came_before(UNUSED void **state)
{
	SCOPED(fixture_drop) struct fixture f = fixture_new(JIT_DUMP);
	const uint64_t empty_record[2] = { 0 };

	put_load(&f, 100, 0x1000, 16, "sound");
	fwrite(empty_record, sizeof(empty_record), 1, f.file);
	fflush(f.file);

	SCOPED(error_drop) struct error *err = jit_map_update(f.map, fileno(f.file));

	assert_non_null(err);
	assert_int_equal(err->code, ERROR_CORRUPT);
	assert_string_equal(name_at(&f, 0x1000, JIT_TIME_LATEST), "sound");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_lines_are_read_however_they_are_spelt),
		cmocka_unit_test(test_the_latest_of_overlapping_entries_wins),
		cmocka_unit_test(test_a_jitdump_is_searched_by_time),
		cmocka_unit_test(test_a_damaged_jitdump_keeps_what_came_before),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
