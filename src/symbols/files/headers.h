/* The ELF header and program headers of either class, read from a file or a target's memory. */
#pragma once

#include "base/vector.h"
#include "symbols/files/build_id.h"

#include <gelf.h>

/* How much of a note segment is read from a target's memory. */
#define NOTES_MAX 4096

struct headers {
	uint8_t word_size; /* 4 or 8 */
	uint16_t machine;
	uint64_t entry, segments_offset;
	uint64_t sections_offset, sections_size; /* of the section header table */
	VECTOR(GElf_Phdr) segments;
};

/* False unless a little-endian executable or library starts there. */
bool headers_read(read_memory_fn *read, void *context, uint64_t start, struct headers *out);
void headers_drop(struct headers *headers);

/* False unless the bytes hold a whole ELF header. Its fields are read as little-endian. */
bool headers_decode_file(struct cursor bytes, GElf_Ehdr *out);

static inline unsigned headers_word_size(const GElf_Ehdr *file)
{
	return file->e_ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

static inline size_t headers_segment_size(size_t word)
{
	return word == 4 ? sizeof(Elf32_Phdr) : sizeof(Elf64_Phdr);
}

/* One program header, of the class with that word size. */
GElf_Phdr headers_decode_segment(struct cursor *c, size_t word);

/* The first segment of a type, or NULL. */
const GElf_Phdr *headers_find(const struct headers *headers, uint32_t type);

/* The bias of an image whose ELF header lies at start. */
uint64_t headers_bias(const struct headers *headers, uint64_t start);

/* The address in memory of the dynamic section, or 0. */
uint64_t headers_dynamic_address(const struct headers *headers, uint64_t bias);

/* The PF_ flags that the image asks for a page, given by its address in the file; 0 in a gap. */
uint32_t headers_page_flags(const struct headers *headers, uint64_t page);

/* Whether two images are laid out alike, as two copies of one build are. */
bool headers_agree(const struct headers *a, const struct headers *b);

/* False if there are no bytes, or too many. */
bool build_id_from_bytes(struct cursor bytes, struct build_id *out);

/* Finds the build id among the contents of a note segment or section. */
bool build_id_from_notes(struct cursor notes, uint64_t alignment, struct build_id *out);

/* headers_read, for a head that has been read already. */
bool headers_decode(const struct image_head *head, struct headers *out);
