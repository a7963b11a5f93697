/* A core's file header and table of segments: what it is, and where its parts lie. */
#include "targets/core/core.h"
#include "targets/dump/format.h"

#include <byteswap.h>
#include <inttypes.h>

#define SECTION_INFO_OFFSET(word_size) \
	((word_size) == 4 ? offsetof(Elf32_Shdr, sh_info) : offsetof(Elf64_Shdr, sh_info))

static const struct machine_name {
	uint16_t machine;
	const char *narrow, *wide;
} machine_names[] = {
	{ EM_X86_64, "x32", "x86_64" },    { EM_AARCH64, "aarch64 ILP32", "aarch64" },
	{ EM_ARM, "32-bit ARM", "ARM" },   { EM_RISCV, "RISC-V (riscv32)", "RISC-V (riscv64)" },
	{ EM_PPC, "PowerPC", "PowerPC" },  { EM_PPC64, "PowerPC (ppc64)", "PowerPC (ppc64)" },
	{ EM_S390, "s390", "s390x" },      { EM_MIPS, "MIPS", "MIPS (mips64)" },
	{ EM_SPARC, "SPARC", "SPARC" },    { EM_SPARCV9, "SPARC", "SPARC (sparc64)" },
	{ EM_68K, "m68k", "m68k" },        { EM_LOONGARCH, "LoongArch", "LoongArch" },
	{ EM_ALPHA, "Alpha", "Alpha" },    { EM_PARISC, "PA-RISC", "PA-RISC" },
	{ EM_SH, "SuperH", "SuperH" },     { EM_IA_64, "Itanium", "Itanium" },
	{ EM_XTENSA, "Xtensa", "Xtensa" },
};

/* What people have to hand when they think that they have a core. */
static const struct mistaken_file {
	unsigned offset;
	const char *magic, *kind, *remedy;
} mistaken_files[] = {
	{ 257, "ustar", "a tar archive", "extract the core from it" },
	{ 0, "PK\3\4", "a zip archive", "extract the core from it" },
	{ 0, "ProblemType:", "an Apport report", "extract its CoreDump with apport-unpack" },
	{ 0, "PERFILE2", "a perf.data", "read it with `sonde report`" },
	{ 0, "{\"format\":\"sonde.recording", "a recording", "read it with `sonde report`" },
	{ 0, "{\"format\":\"sonde.stacks", "saved stacks", "read it with `sonde symbolize`" },
	{ 0 },
};

static struct error *refuse_machine(uint16_t machine, unsigned word_size, bool big_endian)
{
	SCOPED(memory_drop) char *numbered = xasprintf("ELF machine %u", machine);
	const char *name = numbered;

	for (size_t i = 0; i < ARRAY_SIZE(machine_names); i++)
		if (machine_names[i].machine == machine)
			name = word_size == 4 ? machine_names[i].narrow : machine_names[i].wide;
	return error_new(ERROR_UNSUPPORTED,
			 "it is a core for %s%s, and sonde reads x86_64, i386 and aarch64; "
			 "use a gdb built for that machine",
			 big_endian ? "big-endian " : "", name);
}

static struct error *refuse_cut(const struct core *core, const char *part)
{
	return error_new(ERROR_CORRUPT,
			 "the core is truncated: its %" PRIu64 " bytes end inside its %s; "
			 "copy it again, or raise `ulimit -c` and make another",
			 core_file_size(core->file), part);
}

static bool has_text(struct core *core, uint64_t offset, const char *text)
{
	char found[32];
	size_t size = MIN(strlen(text), sizeof(found));

	return core_file_read(core->file, offset, found, size) == size &&
	       memcmp(found, text, size) == 0;
}

static struct error *refuse_bytes(struct core *core)
{
	if (!core_file_size(core->file))
		return error_new(ERROR_CORRUPT,
				 "it is empty, not a core; check `ulimit -c` and the "
				 "free space where it was written");
	if (has_text(core, 0, ELFMAG))
		return refuse_cut(core, "file header");
	for (const struct mistaken_file *file = mistaken_files; file->magic; file++)
		if (has_text(core, file->offset, file->magic))
			return error_new(ERROR_UNSUPPORTED, "it is %s, not an ELF core; %s",
					 file->kind, file->remedy);
	return error_new(ERROR_UNSUPPORTED, "it is not an ELF core; give a process id, or a core "
					    "from the kernel, gcore or `sonde dump`");
}

static struct error *read_file_header(struct core *core, GElf_Ehdr *header)
{
	uint8_t bytes[sizeof(Elf64_Ehdr)];
	struct error *err = core_file_reach(core->file, sizeof(bytes));

	if (err)
		return err;
	size_t size = core_file_read(core->file, 0, bytes, sizeof(bytes));

	if (!headers_decode_file(cursor_over(bytes, size), header))
		return refuse_bytes(core);
	bool big_endian = header->e_ident[EI_DATA] == ELFDATA2MSB;
	uint16_t type = big_endian ? bswap_16(header->e_type) : header->e_type;
	uint16_t machine = big_endian ? bswap_16(header->e_machine) : header->e_machine;
	unsigned word_size = headers_word_size(header);

	if (type != ET_CORE)
		return error_new(ERROR_UNSUPPORTED,
				 "it is %s, not a core; give the program's core or its process id",
				 type == ET_REL ? "an object file" : "an executable or a library");
	core->target.info.arch = big_endian ? NULL : arch_for_elf(machine, word_size);
	if (!core->target.info.arch)
		return refuse_machine(machine, word_size, big_endian);
	if (header->e_phentsize != headers_segment_size(word_size))
		return error_new(ERROR_CORRUPT, "the core's file header is damaged; copy it again");
	return NULL;
}

static uint64_t end_of(uint64_t start, uint64_t size)
{
	return start + MIN(size, UINT64_MAX - start);
}

static bool read_program_header(struct core *core, const GElf_Ehdr *header, uint64_t index,
				GElf_Phdr *out)
{
	uint8_t bytes[sizeof(Elf64_Phdr)];
	uint64_t offset = end_of(header->e_phoff, index * header->e_phentsize);
	struct cursor entry =
		cursor_over(bytes, core_file_read(core->file, offset, bytes, header->e_phentsize));

	*out = headers_decode_segment(&entry, headers_word_size(header));
	return !entry.failed;
}

/* A count that outgrows e_phnum is kept in the first section header. */
static struct error *count_segments(struct core *core, const GElf_Ehdr *header, uint64_t *count)
{
	*count = header->e_phnum;
	if (*count != PN_XNUM)
		return NULL;
	uint64_t offset = end_of(header->e_shoff, SECTION_INFO_OFFSET(headers_word_size(header)));
	uint32_t info;
	GElf_Phdr notes;
	struct error *err = core_file_reach(core->file, end_of(offset, sizeof(info)));

	if (err)
		return err;
	/* The kernel writes that last, so truncation takes it; but its notes follow the table. */
	if (core_file_read(core->file, offset, &info, sizeof(info)) == sizeof(info))
		*count = le32toh(info);
	else if (read_program_header(core, header, 0, &notes) && notes.p_offset > header->e_phoff)
		*count = (notes.p_offset - header->e_phoff) / header->e_phentsize;
	if (*count > CORE_SEGMENTS_MAX)
		return error_new(ERROR_LIMIT,
				 "the core claims %" PRIu64 " segments, over the limit of %d; "
				 "it is probably damaged, so copy it again",
				 *count, CORE_SEGMENTS_MAX);
	return NULL;
}

static void add_kept_file(struct core *core, const struct core_segment *segment)
{
	if (segment->saved > DUMP_FILE_BYTES_MAX - core->kept_bytes)
		return;
	core->kept_bytes += segment->saved;
	*(struct kept_file *)map_obtain_u64(&core->kept_files, segment->start,
					    sizeof(struct kept_file), NULL) =
		(struct kept_file){ core->file, { segment->offset, segment->saved } };
}

static void add_segment(struct core *core, const GElf_Phdr *header)
{
	struct core_segment segment = {
		.start = header->p_vaddr,
		.end = end_of(header->p_vaddr, header->p_memsz),
		.offset = header->p_offset,
		.saved = end_of(header->p_offset, header->p_filesz) - header->p_offset,
		.protection = elf_flags_protection(header->p_flags),
	};

	if (header->p_type == PT_NOTE)
		vector_push(&core->note_areas,
			    (struct core_extent){ segment.offset, segment.saved });
	else if (header->p_type == DUMP_SEGMENT_FILE)
		add_kept_file(core, &segment);
	else if (header->p_type == PT_LOAD && segment.start < segment.end)
		vector_push(&core->segments, segment);
}

static int compare_segments(const void *a, const void *b)
{
	return COMPARE(((const struct core_segment *)a)->start,
		       ((const struct core_segment *)b)->start);
}

static void order_segments(struct core *core)
{
	size_t kept = 0;

	vector_sort(&core->segments, compare_segments);
	vector_each(segment, &core->segments) {
		if (kept && segment->start < core->segments.items[kept - 1].end)
			continue;
		segment->saved = MIN(segment->saved, segment->end - segment->start);
		core->segments.items[kept++] = *segment;
	}
	core->segments.count = kept;
}

struct error *core_read_headers(struct core *core)
{
	GElf_Ehdr header;
	uint64_t count;
	struct error *err =
		read_file_header(core, &header) ?: count_segments(core, &header, &count);

	if (err)
		return err;
	uint64_t expected = end_of(header.e_phoff, count * header.e_phentsize);

	err = core_file_reach(core->file, expected);
	if (err)
		return err;
	for (uint64_t i = 0; i < count; i++) {
		GElf_Phdr segment;

		if (!read_program_header(core, &header, i, &segment))
			return refuse_cut(core, "table of segments");
		add_segment(core, &segment);
		if (segment.p_filesz)
			expected = MAX(expected, end_of(segment.p_offset, segment.p_filesz));
	}
	order_segments(core);
	expected = MAX(expected,
		       end_of(header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize));
	core->expected_size = expected;
	return core_file_finish(core->file, expected);
}
