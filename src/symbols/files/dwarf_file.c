/*
 * Opening DWARF. Each compressed section is given to libelf as an untouched anonymous mapping of
 * its full size, and is filled in before the first use that needs it.
 */
#include "symbols/files/dwarf_file.h"

#include "base/names.h"
#include "symbols/files/inflate.h"
#include "symbols/files/paths.h"

struct dwarf_file {
	Elf *elf;
	Dwarf *dwarf;
	struct inflation sections[DWARF_FOR_VALUES + 1];
	struct elf_image *dwz_image;
	struct dwarf_file *dwz;
	bool has_packed_units;
	const char *problem;
};

/* The first use that needs a section, named without its ".debug_"; -1 if there is none. */
static int first_use(const char *name)
{
	static const char *const for_names[] = { "info",     "abbrev", "aranges",     "line",
						 "line_str", "str",    "str_offsets", "addr",
						 "ranges",   "types",  "rnglists",    NULL };

	if (strcmp(name, "frame") == 0)
		return DWARF_FOR_FRAMES;
	if (names_find(for_names, name) >= 0)
		return DWARF_FOR_NAMES;
	return strcmp(name, "loc") == 0 || strcmp(name, "loclists") == 0 ? DWARF_FOR_VALUES : -1;
}

/* Reads the header of an SHF_COMPRESSED section, or of an older .zdebug one. */
static struct packed read_packed(struct cursor c, size_t word, bool is_zdebug)
{
	struct packed packed = { .format = ELFCOMPRESS_ZLIB };

	if (is_zdebug) {
		cursor_take(&c, strlen("ZLIB"));
		packed.size = __builtin_bswap64(cursor_u64(&c));
	} else {
		packed.format = (uint32_t)cursor_uint(&c, word);
		packed.size = cursor_uint(&c, word);
		cursor_take(&c, word); /* ch_addralign */
	}
	packed.bytes = c;
	return packed;
}

static void hide_section(Elf_Scn *section, GElf_Shdr *header)
{
	header->sh_type = SHT_NOBITS;
	gelf_update_shdr(section, header);
}

static void defer_section(struct dwarf_file *file, const struct elf_image *image, Elf_Scn *section,
			  GElf_Shdr *header, const char *name)
{
	bool is_zdebug = name[1] == 'z';
	int use = first_use(strchr(name, '_') + 1);
	struct packed packed =
		read_packed(image_section_bytes(image, section),
			    gelf_getclass(file->elf) == ELFCLASS64 ? 8 : 4, is_zdebug);
	/* libdw asks for the raw bytes since 0.189, and before that for the converted ones. */
	Elf_Data *raw = use < 0 ? NULL : elf_rawdata(section, NULL);
	Elf_Data *data = raw ? elf_getdata(section, NULL) : NULL;
	void *space = data ? inflation_add(&file->sections[use], packed, &file->problem) : NULL;

	if (!space) {
		hide_section(section, header);
		return;
	}
	*raw = *data = (Elf_Data){ space, ELF_T_BYTE, EV_CURRENT, packed.size, 0, 1 };
	file->has_packed_units |= strcmp(strchr(name, '_'), "_info") == 0;
	header->sh_flags &= ~(GElf_Xword)SHF_COMPRESSED;
	gelf_update_shdr(section, header);
}

static void prepare_sections(struct dwarf_file *file, const struct elf_image *image)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(file->elf, &names) != 0)
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		const char *name = gelf_getshdr(section, &header)
					   ? elf_strptr(file->elf, names, header.sh_name)
					   : NULL;

		if (!name || header.sh_type == SHT_NOBITS)
			continue;
		/* libdw would open this path, whatever is there, and not check its build id. */
		if (strcmp(name, ".gnu_debugaltlink") == 0)
			hide_section(section, &header);
		else if (strncmp(name, ".zdebug_", 8) == 0 ||
			 (strncmp(name, ".debug_", 7) == 0 && (header.sh_flags & SHF_COMPRESSED)))
			defer_section(file, image, section, &header, name);
	}
}

struct dwarf_file *dwarf_file_open(struct elf_image *image)
{
	struct dwarf_file *file = xcalloc(1, sizeof(*file));
	/* libdw learns from a descriptor where the file is, and looks for .dwo files there. */
	SCOPED(fd_drop) int fd = image_reopen(image);

	file->elf = fd >= 0 ? elf_begin(fd, ELF_C_READ_MMAP_PRIVATE, NULL)
			    : elf_memory((char *)image->bytes, image->size);
	prepare_sections(file, image);
	file->dwarf = file->elf ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;
	if (!file->dwarf && !file->problem)
		file->problem = dwarf_errmsg(-1);
	if (fd >= 0)
		elf_cntl(file->elf, ELF_C_FDDONE);
	return file;
}

void dwarf_file_set_dwz(struct dwarf_file *file, struct elf_image *dwz)
{
	file->dwz_image = dwz;
	file->dwz = dwarf_file_open(dwz);
	if (file->dwarf && file->dwz->dwarf)
		dwarf_setalt(file->dwarf, file->dwz->dwarf);
}

void dwarf_file_prefetch(struct dwarf_file *file, enum dwarf_use use)
{
	inflation_start(&file->sections[use]);
}

/* Replacing a section's bytes is no documented use of libelf, so see that libdw has taken them. */
static void check_first_unit(struct dwarf_file *file)
{
	Dwarf_Off next;

	if (file->dwarf && file->has_packed_units && !file->problem &&
	    dwarf_nextcu(file->dwarf, 0, &next, NULL, NULL, NULL, NULL) != 0)
		file->problem = "libdw finds no unit in its compressed sections";
}

Dwarf *dwarf_file_get(struct dwarf_file *file, enum dwarf_use use)
{
	for (size_t i = 0; i <= use; i++)
		if (!inflation_finish(&file->sections[i]))
			file->problem = "a compressed section is corrupt";
	if (use >= DWARF_FOR_NAMES)
		check_first_unit(file);
	if (file->dwz)
		dwarf_file_get(file->dwz, use);
	return file->dwarf;
}

const char *dwarf_file_problem(const struct dwarf_file *file)
{
	return file->problem || !file->dwz ? file->problem : file->dwz->problem;
}

void dwarf_file_free(struct dwarf_file *file)
{
	if (!file)
		return;
	dwarf_end(file->dwarf);
	for (size_t use = 0; use < ARRAY_SIZE(file->sections); use++)
		inflation_free(&file->sections[use]);
	elf_end(file->elf);
	dwarf_file_free(file->dwz);
	image_free(file->dwz_image);
	free(file);
}
