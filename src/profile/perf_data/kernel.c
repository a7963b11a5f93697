/* Finding the recorded kernel's kallsyms, and looking addresses up in it. */
#include "profile/perf_data/kernel.h"

#include "base/file.h"
#include "symbols/files/headers.h"

#include <fcntl.h>
#include <sys/utsname.h>

#define KERNEL_NAME "[kernel.kallsyms]"
#define KALLSYMS_BYTES_MAX (256U << 20)
#define NOTES_BYTES_MAX (1U << 20)

struct kernel_symbol {
	uint64_t address;
	const char *name; /* in the text of kallsyms, so its place there orders aliases */
	const char *module;
};

/* A module, or one function. */
struct extent {
	uint64_t start, size;
	const char *name;
	bool is_function;
};

struct kernel {
	const struct description *description;
	struct location_pool *pool;
	struct warnings *warnings;

	struct extent text; /* its name is that of the symbol that was at anchor_address */
	uint64_t anchor_address;
	struct build_id build_id;
	VECTOR(struct extent) extents;

	bool tried;
	char *kallsyms;
	VECTOR(struct kernel_symbol) symbols;
	uint64_t shift; /* from a recorded address to kallsyms', as each boot moves the kernel */
	struct map located;
};

struct kernel *kernel_new(const struct description *description, struct location_pool *pool,
			  struct warnings *warnings)
{
	struct kernel *kernel = xmalloc(sizeof(*kernel));

	*kernel = (struct kernel){ .description = description, .pool = pool, .warnings = warnings };
	return kernel;
}

void kernel_free(struct kernel *kernel)
{
	vector_free(&kernel->extents);
	vector_free(&kernel->symbols);
	map_free(&kernel->located);
	free(kernel->kallsyms);
	free(kernel);
}

static void add_extent(struct kernel *kernel, struct extent extent)
{
	const struct extent *below = vector_floor(&kernel->extents, start, extent.start);
	size_t index = below ? (size_t)(below - kernel->extents.items) + 1 : 0;

	extent.name = map_intern(&kernel->pool->strings, extent.name);
	vector_insert(&kernel->extents, index, extent);
	map_free(&kernel->located);
}

void kernel_add_mapping(struct kernel *kernel, const char *name, uint64_t start, uint64_t size,
			uint64_t offset, const struct build_id *id)
{
	if (strncmp(name, KERNEL_NAME, strlen(KERNEL_NAME)) == 0) {
		name = map_intern(&kernel->pool->strings, name + strlen(KERNEL_NAME));
		kernel->text = (struct extent){ start, size, name, false };
		kernel->anchor_address = offset;
		kernel->build_id = id ? *id : kernel->build_id;
		return;
	}

	/* /lib/modules/.../dm-crypt.ko.xz is what kallsyms calls [dm_crypt]. */
	const char *file = lbasename(name) + (*name == '[');
	SCOPED(memory_drop) char *module = xasprintf("[%.*s]", (int)strcspn(file, ".]"), file);

	for (char *dash = module; (dash = strchr(dash, '-'));)
		*dash = '_';
	add_extent(kernel, (struct extent){ start, size, module, false });
}

void kernel_add_function(struct kernel *kernel, const char *name, uint64_t start, uint64_t size)
{
	add_extent(kernel, (struct extent){ start, size, name, true });
}

static bool is_running_now(const struct kernel *kernel, const struct build_id *id)
{
	const struct description *description = kernel->description;
	struct utsname own;
	struct build_id own_id;
	size_t size;

	if (!id->size)
		return uname(&own) == 0 && description->host && description->kernel_release &&
		       strcmp(description->host, own.nodename) == 0 &&
		       strcmp(description->kernel_release, own.release) == 0;

	SCOPED(memory_drop)
	char *notes = file_read_all(AT_FDCWD, "/sys/kernel/notes", NOTES_BYTES_MAX, &size);

	return notes && build_id_from_notes(cursor_over(notes, size), 4, &own_id) &&
	       build_id_equal(id, &own_id);
}

static int compare_symbols(const void *left, const void *right)
{
	const struct kernel_symbol *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->name, b->name);
}

/* A line is "ADDRESS TYPE NAME", and then a tab and "[MODULE]". Hidden addresses read as 0. */
static bool read_kallsyms(struct kernel *kernel, const char *path)
{
	bool anchored = false;

	free(kernel->kallsyms);
	kernel->kallsyms = file_read_all(AT_FDCWD, path, KALLSYMS_BYTES_MAX, NULL);
	for (char *rest = kernel->kallsyms, *line; (line = strsep(&rest, "\n"));) {
		struct kernel_symbol symbol = { .address = strtoull(line, &line, 16) };

		if (!symbol.address || strlen(line) < 4 || !strchr("tTwW", line[1]))
			continue;
		line += 3;
		symbol.name = strsep(&line, "\t");
		symbol.module = line;
		vector_push(&kernel->symbols, symbol);
		if (!anchored && strcmp(symbol.name, kernel->text.name) == 0) {
			kernel->shift = symbol.address - kernel->anchor_address;
			anchored = true;
		}
	}
	if (!anchored)
		kernel->symbols.count = 0;
	vector_sort(&kernel->symbols, compare_symbols);
	return anchored;
}

/* NULL, or why there are none. */
static const char *find_symbols(struct kernel *kernel)
{
	const struct build_id *id =
		map_find(&kernel->description->build_ids, KERNEL_NAME, strlen(KERNEL_NAME))
			?: &kernel->build_id;
	struct build_id_text hex = build_id_format(id);
	SCOPED(memory_drop)
	char *cached =
		xasprintf("%s/.debug/" KERNEL_NAME "/%s/kallsyms", getenv("HOME") ?: "", hex.text);

	if (!kernel->anchor_address)
		return "the file doesn't say where the kernel was loaded; record as root";
	if (id->size && read_kallsyms(kernel, cached))
		return NULL;
	if (!is_running_now(kernel, id))
		return "the file is not known to be from this kernel; bring its kallsyms to "
		       "~/.debug with `perf archive`";
	return read_kallsyms(kernel, "/proc/kallsyms")
		       ? NULL
		       : "/proc/kallsyms hides its addresses from this user; run as root";
}

static const char *name_at(struct kernel *kernel, uint64_t address)
{
	const struct extent *extent = vector_floor(&kernel->extents, start, address);
	bool in_extent = extent && address - extent->start < extent->size;

	if (in_extent && extent->is_function)
		return extent->name;
	if (!kernel->tried) {
		const char *obstacle = find_symbols(kernel);

		kernel->tried = true;
		if (obstacle)
			warnings_add(kernel->warnings, WARNING_NO_KERNEL_SYMBOLS,
				     "the kernel's frames have no names: %s", obstacle);
	}

	const struct kernel_symbol *symbol =
		vector_floor(&kernel->symbols, address, address + kernel->shift);

	if (!in_extent)
		return symbol && !symbol->module && address - kernel->text.start < kernel->text.size
			       ? symbol->name
			       : NULL;
	/* Another boot loads a module elsewhere, and no anchor says where. */
	return symbol && symbol->module && kernel->shift == 0 && symbol->address >= extent->start &&
			       strcmp(symbol->module, extent->name) == 0
		       ? symbol->name
		       : extent->name;
}

const struct location *kernel_locate(struct kernel *kernel, uint64_t address)
{
	bool added;
	const struct location **known =
		map_obtain_u64(&kernel->located, address, sizeof(*known), &added);
	const char *name = added ? name_at(kernel, address) : NULL;

	if (name)
		*known = location_intern(kernel->pool, (struct location){ .function = name });
	return *known;
}
