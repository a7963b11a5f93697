/* Reading ELF headers where libelf cannot: piecemeal, out of a target's memory. */
#include "symbols/files/headers.h"

#define SEGMENTS_MAX 1024
#define PAGE_LEAST 4096

GElf_Phdr headers_decode_segment(struct cursor *c, size_t word)
{
	GElf_Phdr segment = { .p_type = cursor_u32(c) };

	if (word == 8)
		segment.p_flags = cursor_u32(c);
	segment.p_offset = cursor_uint(c, word);
	segment.p_vaddr = cursor_uint(c, word);
	segment.p_paddr = cursor_uint(c, word);
	segment.p_filesz = cursor_uint(c, word);
	segment.p_memsz = cursor_uint(c, word);
	if (word == 4)
		segment.p_flags = cursor_u32(c);
	segment.p_align = cursor_uint(c, word);
	return segment;
}

bool headers_decode_file(struct cursor bytes, GElf_Ehdr *out)
{
	const uint8_t *ident = cursor_take(&bytes, EI_NIDENT);

	if (!ident || memcmp(ident, ELFMAG, SELFMAG) != 0)
		return false;
	memcpy(out->e_ident, ident, EI_NIDENT);
	unsigned word_size = headers_word_size(out);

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

void image_head_read(struct image_head *head, read_memory_fn *read, void *context, uint64_t start)
{
	head->read = read;
	head->context = context;
	head->start = start;
	head->size = read(context, start, head->bytes, sizeof(head->bytes));
}

static size_t read_through(const struct image_head *head, uint64_t address, void *buffer,
			   size_t size)
{
	uint64_t offset = address - head->start;

	if (offset >= head->size || size > head->size - offset)
		return head->read(head->context, address, buffer, size);
	memcpy(buffer, head->bytes + offset, size);
	return size;
}

bool headers_decode(const struct image_head *head, struct headers *out)
{
	const uint8_t *raw = head->bytes;
	struct cursor c = cursor_over(raw, head->size);
	GElf_Ehdr file;

	if (!headers_decode_file(c, &file) || raw[EI_DATA] != ELFDATA2LSB ||
	    (raw[EI_CLASS] != ELFCLASS32 && raw[EI_CLASS] != ELFCLASS64))
		return false;

	size_t word = headers_word_size(&file);
	struct headers headers = { .word_size = word,
				   .machine = file.e_machine,
				   .entry = file.e_entry,
				   .segments_offset = file.e_phoff,
				   .sections_offset = file.e_shoff,
				   .sections_size = (uint64_t)file.e_shentsize * file.e_shnum };

	if ((file.e_type != ET_EXEC && file.e_type != ET_DYN) || !file.e_phnum ||
	    file.e_phnum > SEGMENTS_MAX || file.e_phentsize != headers_segment_size(word))
		return false;

	size_t size = (size_t)file.e_phnum * file.e_phentsize;
	SCOPED(memory_drop) void *table = xmalloc(size);

	if (read_through(head, head->start + file.e_phoff, table, size) != size)
		return false;
	for (c = cursor_over(table, size); c.left;)
		vector_push(&headers.segments, headers_decode_segment(&c, word));
	*out = headers;
	return true;
}

bool headers_read(read_memory_fn *read, void *context, uint64_t start, struct headers *out)
{
	struct image_head head;

	image_head_read(&head, read, context, start);
	return headers_decode(&head, out);
}

void headers_drop(struct headers *headers)
{
	vector_free(&headers->segments);
}

const GElf_Phdr *headers_find(const struct headers *headers, uint32_t type)
{
	for (size_t i = 0; i < headers->segments.count; i++)
		if (headers->segments.items[i].p_type == type)
			return &headers->segments.items[i];
	return NULL;
}

uint64_t headers_bias(const struct headers *headers, uint64_t start)
{
	const GElf_Phdr *first = headers_find(headers, PT_LOAD);

	return first ? start - (first->p_vaddr - first->p_offset) : start;
}

uint64_t headers_dynamic_address(const struct headers *headers, uint64_t bias)
{
	const GElf_Phdr *dynamic = headers_find(headers, PT_DYNAMIC);

	return dynamic ? bias + dynamic->p_vaddr : 0;
}

uint32_t headers_page_flags(const struct headers *headers, uint64_t page)
{
	uint32_t flags = 0;

	/* Where two segments share a page, the later is mapped over the earlier. */
	vector_each(load, &headers->segments)
		if (load->p_type == PT_LOAD && page + PAGE_LEAST > load->p_vaddr &&
		    page < load->p_vaddr + load->p_memsz)
			flags = load->p_flags;
	return flags;
}

bool headers_agree(const struct headers *a, const struct headers *b)
{
	if (a->machine != b->machine || a->segments.count != b->segments.count)
		return false;
	for (size_t i = 0; i < a->segments.count; i++) {
		const GElf_Phdr *one = &a->segments.items[i], *other = &b->segments.items[i];

		/* Only what strip leaves alone. */
		if (one->p_type == PT_LOAD &&
		    (one->p_vaddr != other->p_vaddr || one->p_memsz != other->p_memsz))
			return false;
	}
	return true;
}

bool loaded_headers_decode(const struct image_head *head, struct loaded_headers *out)
{
	SCOPED(headers_drop) struct headers headers = { 0 };
	uint8_t notes[NOTES_MAX];
	uint64_t start = head->start;

	if (!headers_decode(head, &headers))
		return false;
	*out = (struct loaded_headers){ .bias = headers_bias(&headers, start), .end = start };
	vector_each(segment, &headers.segments) {
		uint64_t address = segment->p_vaddr + out->bias;

		if (segment->p_type == PT_LOAD) {
			out->end = MAX(out->end, address + segment->p_memsz);
		} else if (segment->p_type == PT_DYNAMIC) {
			out->dynamic = address;
		} else if (segment->p_type == PT_NOTE && !out->build_id.size) {
			size_t size = read_through(head, address, notes,
						   MIN(segment->p_filesz, sizeof(notes)));

			build_id_from_notes(cursor_over(notes, size), segment->p_align,
					    &out->build_id);
		}
	}
	return true;
}
