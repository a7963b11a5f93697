/* Decoding ELF file and program headers of either class. */
#include "targets/elf_headers.h"

#include <sys/mman.h>

bool elf_header_decode(struct cursor bytes, GElf_Ehdr *out)
{
	const uint8_t *ident = cursor_take(&bytes, EI_NIDENT);

	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return false;
	memcpy(out->e_ident, ident, EI_NIDENT);
	unsigned word_size = elf_word_size(out);

	out->e_type = cursor_u16(&bytes);
	out->e_machine = cursor_u16(&bytes);
	out->e_version = cursor_u32(&bytes);
	out->e_entry = cursor_uint(&bytes, word_size);
	out->e_phoff = cursor_uint(&bytes, word_size);
	out->e_shoff = cursor_uint(&bytes, word_size);
	out->e_flags = cursor_u32(&bytes);
	out->e_ehsize = cursor_u16(&bytes);
	out->e_phentsize = cursor_u16(&bytes);
	out->e_phnum = cursor_u16(&bytes);
	out->e_shentsize = cursor_u16(&bytes);
	out->e_shnum = cursor_u16(&bytes);
	out->e_shstrndx = cursor_u16(&bytes);
	return !bytes.failed;
}

GElf_Phdr elf_program_header_decode(struct cursor *bytes, unsigned word_size)
{
	GElf_Phdr header = { .p_type = cursor_u32(bytes) };

	if (word_size == 8)
		header.p_flags = cursor_u32(bytes);
	header.p_offset = cursor_uint(bytes, word_size);
	header.p_vaddr = cursor_uint(bytes, word_size);
	header.p_paddr = cursor_uint(bytes, word_size);
	header.p_filesz = cursor_uint(bytes, word_size);
	header.p_memsz = cursor_uint(bytes, word_size);
	if (word_size == 4)
		header.p_flags = cursor_u32(bytes);
	header.p_align = cursor_uint(bytes, word_size);
	return header;
}

int elf_flags_protection(uint32_t flags)
{
	return (flags & PF_R ? PROT_READ : 0) | (flags & PF_W ? PROT_WRITE : 0) |
	       (flags & PF_X ? PROT_EXEC : 0);
}

uint32_t elf_protection_flags(int protection)
{
	return (protection & PROT_READ ? PF_R : 0) | (protection & PROT_WRITE ? PF_W : 0) |
	       (protection & PROT_EXEC ? PF_X : 0);
}

bool image_layout_read(read_memory_fn *read, void *context, uint64_t start,
		       struct image_layout *out)
{
	uint8_t bytes[IMAGE_SEGMENTS_MAX * sizeof(Elf64_Phdr)];
	size_t size = read(context, start, bytes, sizeof(Elf64_Ehdr));

	if (!elf_header_decode(cursor_over(bytes, size), &out->header) ||
	    out->header.e_phnum > IMAGE_SEGMENTS_MAX)
		return false;
	unsigned word_size = elf_word_size(&out->header);

	size = out->header.e_phnum * elf_program_header_size(word_size);
	if (read(context, start + out->header.e_phoff, bytes, size) != size)
		return false;
	out->load_count = 0;
	out->dynamic = (GElf_Phdr){ 0 };
	for (struct cursor table = cursor_over(bytes, size); table.left;) {
		GElf_Phdr header = elf_program_header_decode(&table, word_size);

		if (header.p_type == PT_LOAD)
			out->loads[out->load_count++] = header;
		else if (header.p_type == PT_DYNAMIC)
			out->dynamic = header;
	}
	if (!out->load_count)
		return false;
	out->base = out->loads[0].p_vaddr - out->loads[0].p_offset;
	return true;
}

const GElf_Phdr *image_layout_load_at(const struct image_layout *layout, uint64_t address)
{
	for (size_t i = layout->load_count; i-- > 0;) {
		const GElf_Phdr *load = &layout->loads[i];

		if (address >= PAGE_DOWN(load->p_vaddr) && address < load->p_vaddr + load->p_memsz)
			return load;
	}
	return NULL;
}
