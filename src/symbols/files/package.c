/*
 * A package's index says which slice of each section belongs to a unit. The slices are put back
 * together as a .dwo file in memory. libdw joins such a file only to a skeleton that names it, so
 * it is given a stand-in skeleton with the real one's addresses.
 */
#include "symbols/files/package.h"

#include "symbols/files/paths.h"
#include "symbols/store.h"

#include <dwarf.h>
#include <sys/mman.h>

/* The index's numbers for sections, in its versions 2 (GNU) and 5. */
static const struct column {
	uint32_t in_gnu, in_standard;
	const char *section;
} columns[] = {
	{ 1, 1, ".debug_info.dwo" },        { 3, 3, ".debug_abbrev.dwo" },
	{ 5, 0, ".debug_loc.dwo" },         { 0, 5, ".debug_loclists.dwo" },
	{ 6, 6, ".debug_str_offsets.dwo" }, { 0, 8, ".debug_rnglists.dwo" },
};

#define STRING_OFFSETS_HEADER 8 /* from DWARF 5 on */
#define UNIT_STRINGS_MAX (256U << 20)

struct bytes {
	uint8_t *items;
	size_t count, capacity;
};

struct stand_in {
	Elf *elf;
	Dwarf *dwarf;
	struct bytes info, names;
};

struct package {
	struct elf_image *image;
	bool is_gnu;
	uint32_t column_count, unit_count, slot_count;
	struct cursor ids, rows, kinds, offsets, sizes;
	VECTOR(struct stand_in) stand_ins;
};

static struct cursor section_data(Elf *elf, const char *name)
{
	Elf_Scn *section = elf_section_named(elf, name);
	GElf_Shdr header;

	if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_COMPRESSED))
		elf_compress(section, 0, 0);

	const Elf_Data *data = section ? elf_getdata(section, NULL) : NULL;

	return data && data->d_buf ? cursor_over(data->d_buf, data->d_size) : cursor_over(NULL, 0);
}

static struct elf_image *open_beside(const char *root, const char *program)
{
	SCOPED(memory_drop) char *path = program ? concat(program, ".dwp", NULL) : NULL;

	return path ? image_open(root, path) : NULL;
}

static struct elf_image *open_package(struct module *module)
{
	const struct module_search *search = &module->store->search;
	struct elf_image *image = NULL;

	for (const char *const *directory = search->debug_dirs; !image && *directory; directory++)
		image = open_beside(*directory, lbasename(module->path));
	image = image ?: open_beside(NULL, module_file_path(module));
	if (!image && search->sysroot)
		image = open_beside(search->sysroot, module->path);
	return image ?: open_beside(module->root, module->path);
}

struct package *package_find(struct module *module)
{
	struct elf_image *image = open_package(module);

	if (!image)
		return NULL;

	struct package *package = xcalloc(1, sizeof(*package));
	struct cursor c = section_data(image->elf, ".debug_cu_index");

	package->image = image;
	package->is_gnu = cursor_u32(&c) == 2;
	package->column_count = cursor_u32(&c);
	package->unit_count = cursor_u32(&c);
	package->slot_count = cursor_u32(&c);
	package->ids = cursor_slice(&c, 8 * (uint64_t)package->slot_count);
	package->rows = cursor_slice(&c, 4 * (uint64_t)package->slot_count);
	package->kinds = cursor_slice(&c, 4 * (uint64_t)package->column_count);
	package->offsets = cursor_slice(&c, package->kinds.left * package->unit_count);
	package->sizes = cursor_slice(&c, package->kinds.left * package->unit_count);
	if (c.failed)
		package->slot_count = 0;
	return package;
}

static uint64_t item_at(struct cursor c, size_t size, uint64_t index)
{
	c = cursor_at(c, index * size);
	return cursor_uint(&c, size);
}

/* The unit's row in the index, from 1; or 0. */
static uint64_t find_row(const struct package *package, uint64_t id)
{
	uint64_t mask = package->slot_count - 1, slot = id & mask;

	for (uint32_t probes = 0; probes < package->slot_count; probes++) {
		uint64_t row = item_at(package->rows, 4, slot);

		if (!row || item_at(package->ids, 8, slot) == id)
			return row;
		slot = (slot + (id >> 32 | 1)) & mask;
	}
	return 0;
}

static struct cursor slice_of(const struct package *package, uint64_t row,
			      const struct column *column)
{
	uint32_t kind = package->is_gnu ? column->in_gnu : column->in_standard;

	for (uint64_t i = 0; kind && i < package->column_count; i++) {
		uint64_t cell = (row - 1) * package->column_count + i;

		if (item_at(package->kinds, 4, i) != kind)
			continue;

		struct cursor rest = cursor_at(section_data(package->image->elf, column->section),
					       item_at(package->offsets, 4, cell));

		return cursor_slice(&rest, item_at(package->sizes, 4, cell));
	}
	return cursor_over(NULL, 0);
}

static void put_bytes(struct bytes *to, const void *bytes, size_t size)
{
	vector_reserve(to, size);
	memcpy(to->items + to->count, bytes, size);
	to->count += size;
}

static void put_uint(struct bytes *to, uint64_t value, size_t size)
{
	value = htole64(value);
	put_bytes(to, &value, size);
}

/* All units share one section of strings, which is far too large to copy for each. */
static void gather_strings(const struct package *package, struct cursor old_offsets,
			   struct bytes *offsets, struct bytes *strings)
{
	struct cursor all = section_data(package->image->elf, ".debug_str.dwo");

	if (!package->is_gnu)
		put_uint(offsets, cursor_u64(&old_offsets), STRING_OFFSETS_HEADER);
	while (old_offsets.left >= 4 && strings->count < UNIT_STRINGS_MAX) {
		struct cursor at = cursor_at(all, cursor_u32(&old_offsets));
		const char *text = cursor_string(&at) ?: "";

		put_uint(offsets, strings->count, 4);
		put_bytes(strings, text, strlen(text) + 1);
	}
}

static Elf *begin_elf(int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_WRITE, NULL);
	Elf64_Ehdr *header = elf64_newehdr(elf);

	if (header) {
		header->e_ident[EI_DATA] = ELFDATA2LSB;
		header->e_version = EV_CURRENT;
	}
	return elf;
}

/* The contents are borrowed. */
static Elf_Scn *add_section(Elf *elf, struct bytes *names, const char *name, struct cursor contents)
{
	Elf_Scn *section = contents.left ? elf_newscn(elf) : NULL;
	Elf64_Shdr *header = elf64_getshdr(section);
	Elf_Data *data = header ? elf_newdata(section) : NULL;

	if (!data)
		return NULL;
	*header = (Elf64_Shdr){ .sh_name = (Elf64_Word)names->count,
				.sh_type = SHT_PROGBITS,
				.sh_size = contents.left };
	*data = (Elf_Data){ (void *)contents.at, ELF_T_BYTE, EV_CURRENT, contents.left, 0, 1 };
	put_bytes(names, name, strlen(name) + 1);
	return section;
}

static struct cursor over(const struct bytes *bytes)
{
	return cursor_over(bytes->items, bytes->count);
}

static bool add_section_names(Elf *elf, struct bytes *names)
{
	/* Room for its own, empty name, so that the bytes stay where the section points. */
	vector_reserve(names, 1);

	Elf_Scn *section = add_section(elf, names, "", cursor_over(names->items, names->count + 1));

	if (section) {
		elf64_getshdr(section)->sh_type = SHT_STRTAB;
		elf64_getehdr(elf)->e_shstrndx = (Elf64_Half)elf_ndxscn(section);
	}
	return section;
}

static bool write_dwo(const struct package *package, uint64_t row, int fd)
{
	SCOPED(vector_drop) struct bytes names = { 0 };
	SCOPED(vector_drop) struct bytes offsets = { 0 };
	SCOPED(vector_drop) struct bytes strings = { 0 };
	Elf *elf = begin_elf(fd);

	for (const struct column *column = columns; column < columns + ARRAY_SIZE(columns);
	     column++) {
		struct cursor slice = slice_of(package, row, column);

		if (strstr(column->section, "str_offsets")) {
			gather_strings(package, slice, &offsets, &strings);
			slice = over(&offsets);
		}
		add_section(elf, &names, column->section, slice);
	}
	add_section(elf, &names, ".debug_str.dwo", over(&strings));

	bool written = add_section_names(elf, &names) && elf_update(elf, ELF_C_WRITE) > 0;

	elf_end(elf);
	return written;
}

/* A section of the skeleton's file, from where either attribute says that the unit's part starts.
 */
static struct cursor from_base(Dwarf_Die *skeleton, const char *section, unsigned gnu_name,
			       unsigned standard_name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word base = 0;

	dwarf_formudata(dwarf_attr(skeleton, gnu_name, &attribute)
				?: dwarf_attr(skeleton, standard_name, &attribute),
			&base);
	return cursor_at(section_data(dwarf_getelf(dwarf_cu_getdwarf(skeleton->cu)), section),
			 base);
}

#define LEB128_2(number) 0x80 | ((number)&0x7f), (number) >> 7

static void make_stand_in(struct stand_in *out, Dwarf_Die *skeleton, uint64_t id,
			  uint8_t address_size, int dwo)
{
	/* clang-format off */
	static const uint8_t abbreviations[] = {
		1, DW_TAG_compile_unit, DW_CHILDREN_no,
		LEB128_2(DW_AT_GNU_dwo_id), DW_FORM_data8,
		DW_AT_low_pc, DW_FORM_addr,
		DW_AT_stmt_list, DW_FORM_sec_offset,
		LEB128_2(DW_AT_GNU_dwo_name), DW_FORM_string,
		0, 0, 0,
	};
	/* clang-format on */
	SCOPED(memory_drop) char *path = xasprintf("/proc/self/fd/%d", dwo);
	SCOPED(vector_drop) struct bytes unit = { 0 };
	Dwarf_Addr low_pc = 0;

	dwarf_lowpc(skeleton, &low_pc);
	put_uint(&unit, 4, 2); /* the version */
	put_uint(&unit, 0, 4); /* where the abbreviations start */
	put_uint(&unit, address_size, 1);
	put_uint(&unit, 1, 1); /* the only abbreviation */
	put_uint(&unit, id, 8);
	put_uint(&unit, low_pc, address_size == 4 ? 4 : 8);
	put_uint(&unit, 0, 4); /* where the lines start */
	put_bytes(&unit, path, strlen(path) + 1);
	put_uint(&out->info, unit.count, 4);
	put_bytes(&out->info, unit.items, unit.count);

	/* Never written: libelf only wants a descriptor. */
	out->elf = begin_elf(dwo);
	add_section(out->elf, &out->names, ".debug_info", over(&out->info));
	add_section(out->elf, &out->names, ".debug_abbrev",
		    cursor_over(abbreviations, sizeof(abbreviations)));
	add_section(out->elf, &out->names, ".debug_addr",
		    from_base(skeleton, ".debug_addr", DW_AT_GNU_addr_base, DW_AT_addr_base));
	add_section(out->elf, &out->names, ".debug_ranges",
		    from_base(skeleton, ".debug_ranges", DW_AT_GNU_ranges_base, 0));
	add_section(out->elf, &out->names, ".debug_line",
		    from_base(skeleton, ".debug_line", 0, DW_AT_stmt_list));
	add_section(out->elf, &out->names, ".debug_line_str",
		    from_base(skeleton, ".debug_line_str", 0, 0));
	if (add_section_names(out->elf, &out->names))
		out->dwarf = dwarf_begin_elf(out->elf, DWARF_C_READ, NULL);
}

bool package_unit(struct package *package, Dwarf_Die *skeleton, Dwarf_Die *out)
{
	uint64_t id;
	uint8_t address_size;
	Dwarf_CU *cu;

	if (dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, NULL, &id, &address_size, NULL) != 0)
		return false;

	uint64_t row = find_row(package, id);
	SCOPED(fd_drop) int dwo = row ? memfd_create("dwo", MFD_CLOEXEC) : -1;

	if (dwo < 0 || !write_dwo(package, row, dwo))
		return false;

	struct stand_in *stand_in = vector_append(&package->stand_ins);

	make_stand_in(stand_in, skeleton, id, address_size, dwo);
	return dwarf_get_units(stand_in->dwarf, NULL, &cu, NULL, NULL, NULL, out) == 0 && out->addr;
}

void package_free(struct package *package)
{
	if (!package)
		return;
	vector_each(stand_in, &package->stand_ins) {
		dwarf_end(stand_in->dwarf);
		elf_end(stand_in->elf);
		vector_free(&stand_in->info);
		vector_free(&stand_in->names);
	}
	vector_free(&package->stand_ins);
	image_free(package->image);
	free(package);
}
