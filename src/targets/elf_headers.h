/*
 * ELF file and program headers of either class, from bytes that may be cut short or lie in a
 * target's memory, where libelf wants a whole file.
 */
#pragma once

#include "base/vector.h"
#include "symbols/build_id.h"

#include <gelf.h>

/* The smallest page of any machine that sonde reads. */
#define PAGE_BYTES UINT64_C(4096)
#define PAGE_DOWN(address) ((address) & ~(PAGE_BYTES - 1))
#define PAGE_UP(address) PAGE_DOWN((address) + PAGE_BYTES - 1)

/* False unless the bytes hold a whole header. Fields are read as little-endian. */
bool elf_header_decode(struct cursor bytes, GElf_Ehdr *out);

GElf_Phdr elf_program_header_decode(struct cursor *bytes, unsigned word_size);

/* PF_R and the others as PROT_READ and the others, and back. */
int elf_flags_protection(uint32_t flags);
uint32_t elf_protection_flags(int protection);

static inline unsigned elf_word_size(const GElf_Ehdr *header)
{
	return header->e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

static inline size_t elf_program_header_size(unsigned word_size)
{
	return word_size == 4 ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr);
}

#define IMAGE_SEGMENTS_MAX 64

/* How an executable or a library asks to be loaded. */
struct image_layout {
	GElf_Ehdr header;
	GElf_Phdr loads[IMAGE_SEGMENTS_MAX];
	size_t load_count; /* at least 1 */
	uint64_t base;     /* the address in the file that its first byte would have */
	GElf_Phdr dynamic; /* zeroed if there is none */
};

/* Reads the headers of the image whose first byte is at start. */
bool image_layout_read(read_memory_fn *read, void *context, uint64_t start,
		       struct image_layout *out);

/* The loadable segment whose pages hold an address in the file, or NULL. */
const GElf_Phdr *image_layout_load_at(const struct image_layout *layout, uint64_t address);
