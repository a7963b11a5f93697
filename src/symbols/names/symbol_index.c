/* Symbols by address, from .symtab or else from .dynsym and MiniDebugInfo. */
#include "base/helper.h"
#include "symbols/names/demangle.h"
#include "symbols/names/ranges.h"
#include "symbols/names/symbol_table.h"
#include "symbols/store.h"

#define WORTH_A_THREAD 2000

struct symbol_index {
	struct elf_image *image;               /* borrowed: the one with the fullest table */
	struct elf_image *mini;                /* unpacked MiniDebugInfo, or NULL */
	struct symbol_table table, mini_table; /* positions run on from the one into the other */
	uint64_t count;
	struct ranges ranges; /* to positions in the table */
	bool is_sorted, has_sorter;
	pthread_t sorter;
};

/* A debug file's .symtab is never compressed, so taking it costs no more than the mapping. */
static struct elf_image *fullest_image(struct module *module)
{
	if (module->image && image_section(module->image, ".symtab"))
		return module->image;

	struct elf_image *debug = module_debug_image(module);

	return debug && image_section(debug, ".symtab") ? debug : module->image;
}

static void join_sorter(struct symbol_index *index)
{
	if (index->has_sorter)
		pthread_join(index->sorter, NULL);
	index->has_sorter = false;
}

static struct symbol_index *open_table(struct module *module)
{
	if (module->symbols) {
		join_sorter(module->symbols);
		return module->symbols;
	}

	struct symbol_index *index = module->symbols = xcalloc(1, sizeof(*index));

	module->is_go = module->image && image_section(module->image, ".go.buildinfo");
	index->image = fullest_image(module);
	if (!index->image)
		return index;
	index->table = symbol_table_full(index->image);
	if (!index->table.symbols.left) {
		index->table = symbol_table_dynamic(index->image);
		index->mini = image_unpack_mini_debug(index->image);
	}
	if (index->mini)
		index->mini_table = symbol_table_full(index->mini);
	index->count = symbol_table_count(&index->table) + symbol_table_count(&index->mini_table);
	return index;
}

/* A copy from memory has no sections, and what its table lists was loaded. */
static bool is_loaded_section(const struct elf_image *image, uint16_t section)
{
	GElf_Shdr header;

	if (section >= SHN_LORESERVE)
		return section == SHN_XINDEX;
	return !gelf_getshdr(elf_getscn(image->elf, section), &header) ||
	       (header.sh_flags & SHF_ALLOC);
}

/* False for what names no place in the program: imports, files, aarch64's $x and $d markers. */
static bool read_entry(const struct symbol_index *index, uint64_t position,
		       struct symbol_entry *out)
{
	uint64_t first_mini = symbol_table_count(&index->table);
	bool is_mini = position >= first_mini;
	struct symbol *symbol = &out->symbol;

	if (!(is_mini ? symbol_table_read(&index->mini_table, position - first_mini, out)
		      : symbol_table_read(&index->table, position, out)))
		return false;
	if (symbol->type == STT_GNU_IFUNC)
		symbol->type = STT_FUNC;
	return symbol->name[0] && symbol->name[0] != '$' && symbol->type != STT_SECTION &&
	       symbol->type != STT_FILE &&
	       is_loaded_section(is_mini ? index->mini : index->image, out->section);
}

/* Where code that starts in a section must end; 0 if the section holds no code. */
static uint64_t end_of_code(const struct symbol_index *index, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(index->image->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    address - header.sh_addr < header.sh_size)
			return header.sh_addr + header.sh_size;
	return 0;
}

/*
 * Assembly often leaves a function without a size. In a full table it runs to the next symbol; in
 * .dynsym the next function may be unlisted, so there it names its first instruction only.
 */
static void extend_unsized(struct symbol_index *index)
{
	bool is_full = image_section(index->image, ".symtab");
	struct range *list = index->ranges.list.items;
	uint64_t next = UINT64_MAX;
	struct symbol_entry entry;

	for (size_t i = index->ranges.list.count; is_full && i-- > 0;) {
		if (i + 1 < index->ranges.list.count && list[i + 1].start > list[i].start)
			next = list[i + 1].start;
		if (list[i].end == list[i].start + 1 && read_entry(index, list[i].value, &entry) &&
		    !entry.symbol.size)
			list[i].end =
				MAX(list[i].end, MIN(next, end_of_code(index, list[i].start)));
	}
	ranges_update_reach(&index->ranges);
}

/* Of what is shared it reads only section headers, so it may run on a helper. */
static void *sort_table(void *context)
{
	struct symbol_index *index = context;
	struct symbol_entry entry;

	index->is_sorted = true;
	for (uint64_t i = 1; i < index->count; i++) {
		const struct symbol *symbol = &entry.symbol;

		if (!read_entry(index, i, &entry) || symbol->type == STT_TLS)
			continue;
		if (symbol->size || symbol->type == STT_FUNC || end_of_code(index, symbol->address))
			ranges_add(&index->ranges, symbol->address,
				   symbol->address + MAX(symbol->size, 1), i);
	}
	ranges_sort(&index->ranges);
	if (index->image)
		extend_unsized(index);
	return NULL;
}

void module_prefetch_symbols(struct module *module)
{
	struct symbol_index *index = open_table(module);

	if (!index->is_sorted && index->count >= WORTH_A_THREAD)
		index->has_sorter = helper_start(&index->sorter, sort_table, index);
}

/*
 * Among aliases the public name wins: read, not __read, __libc_read or __GI___libc_read; and then
 * the shorter, which is the better known: raise, not gsignal.
 */
static size_t obscurity(const struct symbol_entry *entry)
{
	const char *name = entry->symbol.name, *version = strchrnul(name, '@');
	const size_t weightiest_first[] = {
		!entry->symbol.size,
		entry->is_local,
		strncmp(name, "__GI_", 5) == 0,
		strspn(name, "_"),
		version[0] && version[1] != '@', /* an obsolete version */
		(size_t)(version - name),
	};
	size_t total = 0;

	for (size_t i = 0; i < ARRAY_SIZE(weightiest_first); i++)
		total = total << 5 | MIN(weightiest_first[i], 31);
	return total;
}

static const char *source_name(struct module *module, const char *name)
{
	SCOPED(memory_drop)
	char *plain = module->is_go ? symbol_undecorate_go(name) : symbol_undecorate(name);
	SCOPED(memory_drop) char *demangled = symbol_demangle(plain);

	return map_intern(&module->store->locations.strings, demangled ? demangled : plain);
}

bool module_symbol_at(struct module *module, uint64_t address, struct symbol *out)
{
	struct symbol_index *index = open_table(module);
	struct symbol_entry best = { 0 }, entry;

	if (!index->is_sorted)
		sort_table(index);
	for (const struct range *range = NULL;
	     (range = ranges_find(&index->ranges, address, range));) {
		if (best.symbol.size && range->start != best.symbol.address)
			break;
		if (read_entry(index, range->value, &entry) &&
		    (!best.symbol.name || obscurity(&entry) <= obscurity(&best)))
			best = entry;
	}
	if (!best.symbol.name)
		return false;
	*out = best.symbol;
	out->name = source_name(module, best.symbol.name);
	if (out->type == STT_NOTYPE)
		out->type = STT_FUNC;
	return true;
}

void module_each_symbol(struct module *module,
			bool (*visit)(void *context, const struct symbol *symbol), void *context)
{
	const struct symbol_index *index = open_table(module);
	struct symbol_entry entry;

	for (uint64_t i = 1; i < index->count; i++)
		if (read_entry(index, i, &entry) && !visit(context, &entry.symbol))
			return;
}

static const char *table_kind(const struct elf_image *image)
{
	if (image_section(image, ".symtab"))
		return "symtab";
	if (image_section(image, ".gnu_debugdata"))
		return "minidebuginfo";
	if (image_section(image, ".go.buildinfo"))
		return "gopclntab";
	return headers_find(&image->headers, PT_DYNAMIC) ? "dynsym" : NULL;
}

struct module_sources module_sources(struct module *module)
{
	const struct elf_image *table = fullest_image(module), *dwarf = module_dwarf_image(module);
	struct module_sources sources = { .symbols = table ? table_kind(table) : NULL };

	if (sources.symbols)
		sources.symbols_path = table->path ? table->path : "[memory]";
	if (dwarf && image_has_dwarf(dwarf))
		sources.dwarf_path = dwarf->path ?: "[memory]";
	return sources;
}

void symbol_index_free(struct symbol_index *index)
{
	if (!index)
		return;
	join_sorter(index);
	image_free(index->mini);
	ranges_free(&index->ranges);
	free(index);
}
