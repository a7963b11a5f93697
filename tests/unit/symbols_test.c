/* Modules and names, tried on this test program itself and on the C library that it has loaded. */
#include "base/file.h"
#include "symbols/names/demangle.h"
#include "symbols/files/headers.h"
#include "symbols/module.h"
#include "symbols/files/paths.h"
#include "symbols/names/ranges.h"

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <sys/auxv.h>
#include <sys/stat.h>

#include <cmocka.h>

struct fixture {
	struct warnings warnings;
	struct module_store *store;
	int memory;
	char file[32];
};

static int set_up(void **state)
{
	struct fixture *f = *state = xcalloc(1, sizeof(*f));

	f->store = module_store_new(&(struct module_search){ 0 }, &f->warnings);
	f->memory = open("/proc/self/mem", O_RDONLY);
	strcpy(f->file, "/tmp/symbols.XXXXXX");
	return close(mkstemp(f->file));
}

static int tear_down(void **state)
{
	struct fixture *f = *state;

	module_store_free(f->store);
	warnings_clear(&f->warnings);
	close(f->memory);
	unlink(f->file);
	free(f);
	return 0;
}

static size_t read_own_memory(void *context, uint64_t address, void *buffer, size_t size)
{
	ssize_t got = pread(((struct fixture *)context)->memory, buffer, size, (off_t)address);

	return (size_t)MAX(got, 0);
}

static struct module *obtain(struct fixture *f, const char *path, const void *start)
{
	struct module_origin origin = {
		.path = path, .read = read_own_memory, .context = f, .start = (uintptr_t)start
	};
	struct image_head head;
	struct loaded_headers headers;

	image_head_read(&head, read_own_memory, f, origin.start);
	assert_true(loaded_headers_decode(&head, &headers));
	origin.build_id = headers.build_id;
	return module_obtain(f->store, &origin);
}

/* Where the loader put libc, and one of its functions. */
static Dl_info libc_function(void)
{
	Dl_info info;

	assert_true(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &info));
	return info;
}

static const void *pick_version(const char *function)
{
	return strcmp(function, "gnu_get_libc_version") == 0 ? "picked" : NULL;
}

static void assert_knows_libc(struct module *module)
{
	Dl_info info = libc_function();
	uint64_t offset = (uintptr_t)info.dli_saddr - (uintptr_t)info.dli_fbase;
	SCOPED(memory_drop) Dwarf_Frame *rule = NULL;
	struct symbol symbol;

	assert_true(module_anchor(module, "gnu_get_libc_version", &symbol));
	assert_int_equal(symbol.address, offset);
	assert_false(module_anchor(module, "gnu_get_libc_versio", &symbol));
	assert_string_equal(module_anchor_class(module, offset + 1, pick_version), "picked");
	assert_null(module_anchor_class(module, offset - 1, pick_version));
	assert_string_equal(module_locate(module, offset + 1, SYMBOLS_BASIC)->function,
			    "gnu_get_libc_version");
	assert_null(module_locate(module, offset + 1, SYMBOLS_NONE));
	assert_memory_equal(module_bytes(module, offset).at, info.dli_saddr, 4);
	assert_int_equal(dwarf_cfi_addrframe(module_eh_frame(module), offset, &rule), 0);
}

static size_t count_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	size_t count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

static void test_a_file_is_verified_shared_and_holds_no_descriptor(void **state)
{
	Dl_info libc = libc_function();
	size_t descriptors = count_descriptors();
	struct module *module = obtain(*state, libc.dli_fname, libc.dli_fbase);

	assert_int_equal(module_status(module), MODULE_VERIFIED);
	assert_knows_libc(module);
	module_prefetch_dwarf(module);
	module_dwarf(module);
	assert_ptr_equal(obtain(*state, libc.dli_fname, libc.dli_fbase), module);
	assert_int_equal(count_descriptors(), descriptors);
}

static void test_a_missing_file_gives_what_memory_holds_and_warns_when_used(void **state)
{
	struct fixture *f = *state;
	struct module *module = obtain(f, "/gone/library", libc_function().dli_fbase);

	assert_int_equal(module_status(module), MODULE_MISSING);
	assert_null(module_file_path(module));
	assert_int_equal(f->warnings.list.count, 0);
	assert_knows_libc(module);
	assert_int_equal(f->warnings.list.count, 1);
	assert_string_equal(f->warnings.list.items[0].code, "missing-file");
}

static void test_the_vdso_is_read_from_memory(void **state)
{
	struct fixture *f = *state;
	struct symbol symbol, found;

	if (!getauxval(AT_SYSINFO_EHDR))
		skip();

	struct module *module = obtain(f, "[vdso]", (void *)getauxval(AT_SYSINFO_EHDR));

	assert_int_equal(module_status(module), MODULE_VERIFIED);
	assert_true(module_anchor(module, "__vdso_clock_gettime", &symbol) ||
		    module_anchor(module, "__kernel_clock_gettime", &symbol));
	assert_true(module_symbol_at(module, symbol.address, &found));
	assert_non_null(strstr(found.name, "clock_gettime"));
	assert_int_equal(f->warnings.list.count, 0);
}

static void test_the_bias_of_each_mapping_is_the_loaders(void **state)
{
	Dl_info libc = libc_function();
	struct module *module = obtain(*state, libc.dli_fname, libc.dli_fbase);
	SCOPED(stream_drop) FILE *maps = fopen("/proc/self/maps", "r");
	unsigned long start, offset;
	char line[512], access[5];
	int checked = 0;

	while (fgets(line, sizeof(line), maps)) {
		uint64_t bias;

		if (!strstr(line, "/libc.so") ||
		    sscanf(line, "%lx-%*x %4s %lx", &start, access, &offset) != 3 ||
		    access[2] != 'x')
			continue;
		assert_true(module_bias(module, start, offset, true, &bias));
		assert_int_equal(bias, (uintptr_t)libc.dli_fbase);
		checked++;
	}
	assert_true(checked > 0);
}

static void assert_owned_equal(char *found, const char *expected)
{
	assert_non_null(found);
	assert_string_equal(found, expected);
	free(found);
}

static void test_names_are_demangled(void **state UNUSED)
{
	assert_owned_equal(symbol_demangle("_ZN4shop4Till4ringEi"), "shop::Till::ring(int)");
	assert_owned_equal(symbol_demangle("_Z3foov.isra.0.cold"), "foo()");
	assert_owned_equal(symbol_demangle("_Z3foov@@LIB_1.0"), "foo()");
	assert_owned_equal(symbol_demangle("_ZN4shop4Till4ring17h0123456789abcdefE.llvm.42"),
			   "shop::Till::ring");
	assert_owned_equal(symbol_demangle("_RNvNtCs1234_5names4shop4rest"), "names::shop::rest");
	/* To the demangler these would be the types int and float. */
	assert_null(symbol_demangle("i"));
	assert_null(symbol_demangle("f"));
	assert_null(symbol_demangle("_Z"));
}

static void test_a_long_name_is_demangled_but_an_exploding_one_is_not(void **state UNUSED)
{
	char name[4096] = "_Z2000";

	memset(name + strlen(name), 'x', 2000);
	SCOPED(memory_drop) char *long_one = symbol_demangle(name);
	assert_int_equal(strlen(long_one), 2000);

	/* Each parameter is a pair of the one before: 2^35 names in all. */
	char *end = stpcpy(name, "_Z1f1PIiiE");
	for (const char *digit = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *digit; digit++)
		end += sprintf(end, "S_IS%c_S%c_E", *digit, *digit);
	assert_null(symbol_demangle(name));
}

static void test_only_a_compilers_suffixes_are_dropped(void **state UNUSED)
{
	assert_owned_equal(symbol_undecorate("work.constprop.0.isra.0.cold"), "work");
	assert_owned_equal(symbol_undecorate("work.part.12"), "work");
	assert_owned_equal(symbol_undecorate("read@@GLIBC_2.2.5"), "read");
	assert_owned_equal(symbol_undecorate("__x86.get_pc_thunk.bx"), "__x86.get_pc_thunk.bx");
	assert_owned_equal(symbol_undecorate(".cold"), ".cold");
	assert_owned_equal(symbol_undecorate_go("main.init.0"), "main.init.0");
}

static void test_paths_are_joined_tidily(void **state UNUSED)
{
	assert_owned_equal(path_join("/a/", "./b//c"), "/a/b/c");
	assert_owned_equal(path_join("/a/b", "../c"), "/a/b/../c");
	assert_owned_equal(path_directory("/a"), "/");
	assert_owned_equal(path_directory("a"), ".");
}

static void test_build_ids_parse_only_from_hex_pairs(void **state UNUSED)
{
	struct build_id id;

	assert_true(build_id_parse("00Ff9c", &id));
	assert_string_equal(build_id_format(&id).text, "00ff9c");
	assert_false(build_id_parse("abc", &id));
	assert_false(build_id_parse("+1", &id));
	assert_false(build_id_parse("", &id));
}

static void test_ranges_find_exactly_those_that_hold_an_address(void **state UNUSED)
{
	unsigned seed = 1;

	for (int round = 0; round < 200; round++) {
		SCOPED(ranges_free) struct ranges ranges = { 0 };
		uint64_t holders[128] = { 0 };

		for (unsigned i = 0, count = rand_r(&seed) % 40; i < count; i++) {
			unsigned start = rand_r(&seed) % 100, end = start + rand_r(&seed) % 28;

			ranges_add(&ranges, start, end, UINT64_C(1) << i);
			for (unsigned address = start; address < end; address++)
				holders[address] |= UINT64_C(1) << i;
		}
		ranges_sort(&ranges);
		for (unsigned address = 0; address < ARRAY_SIZE(holders); address++) {
			uint64_t found = 0;

			for (const struct range *r = NULL; (r = ranges_find(&ranges, address, r));)
				found += r->value;
			assert_int_equal(found, holders[address]);
		}
	}
}

static void test_ranges_sort_by_any_bytes_and_keep_the_order_of_equals(void **state UNUSED)
{
	unsigned seed = 1;

	for (int round = 0; round < 200; round++) {
		SCOPED(ranges_free) struct ranges ranges = { 0 };
		unsigned count = rand_r(&seed) % 300, shifts[] = { round % 62, rand_r(&seed) % 62 };
		uint64_t sum = 0;

		for (unsigned i = 0; i < count; i++) {
			uint64_t start = (uint64_t)(rand_r(&seed) % 4) << shifts[0] |
					 (uint64_t)(rand_r(&seed) % 4) << shifts[1];

			ranges_add(&ranges, start, start + 1, i);
			sum += start * i;
		}
		ranges_sort(&ranges);
		assert_int_equal(ranges.list.count, count);
		vector_each(range, &ranges.list) {
			sum -= range->start * range->value;
			assert_true(range == ranges.list.items || range[-1].start < range->start ||
				    (range[-1].start == range->start &&
				     range[-1].value < range->value));
		}
		assert_int_equal(sum, 0);
	}
}

static void test_source_lines_lose_their_ends_and_byte_order_mark(void **state)
{
	struct fixture *f = *state;
	FILE *file = fopen(f->file, "w");

	fputs("\xef\xbb\xbfone\r\n\nthree\rfour", file);
	fclose(file);
	assert_string_equal(source_line(f->store, f->file, 1), "one");
	assert_string_equal(source_line(f->store, f->file, 2), "");
	assert_string_equal(source_line(f->store, f->file, 3), "three");
	assert_string_equal(source_line(f->store, f->file, 4), "four");
	assert_null(source_line(f->store, f->file, 5));
	assert_null(source_line(f->store, f->file, 0));
}

static void test_source_is_not_read_from_devices_proc_or_huge_files(void **state)
{
	struct fixture *f = *state;

	assert_int_equal(truncate(f->file, 1 << 30), 0);
	assert_null(source_line(f->store, f->file, 1));
	assert_null(source_line(f->store, "/dev/zero", 1));
	assert_null(source_line(f->store, "/proc/self/status", 1));
}

#define WITH_FIXTURE(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		WITH_FIXTURE(test_a_file_is_verified_shared_and_holds_no_descriptor),
		WITH_FIXTURE(test_a_missing_file_gives_what_memory_holds_and_warns_when_used),
		WITH_FIXTURE(test_the_vdso_is_read_from_memory),
		WITH_FIXTURE(test_the_bias_of_each_mapping_is_the_loaders),
		cmocka_unit_test(test_names_are_demangled),
		cmocka_unit_test(test_a_long_name_is_demangled_but_an_exploding_one_is_not),
		cmocka_unit_test(test_only_a_compilers_suffixes_are_dropped),
		cmocka_unit_test(test_paths_are_joined_tidily),
		cmocka_unit_test(test_build_ids_parse_only_from_hex_pairs),
		cmocka_unit_test(test_ranges_find_exactly_those_that_hold_an_address),
		cmocka_unit_test(test_ranges_sort_by_any_bytes_and_keep_the_order_of_equals),
		WITH_FIXTURE(test_source_lines_lose_their_ends_and_byte_order_mark),
		WITH_FIXTURE(test_source_is_not_read_from_devices_proc_or_huge_files),
	};

	/* perf's cache under the real home may hold a file that a test needs to be missing. */
	setenv("HOME", "/nonexistent", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
