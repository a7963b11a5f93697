/* Rebuilding an ELF image, as its file lays it out, from what a target has loaded. */
#include "symbols/files/image.h"

#define COPY_MAX (UINT64_C(512) << 20)

/* Writable segments no longer hold what the file did; of those only the dynamic section helps. */
static bool is_wanted(const GElf_Phdr *segment)
{
	return segment->p_offset < COPY_MAX && segment->p_filesz <= COPY_MAX - segment->p_offset &&
	       (segment->p_type == PT_DYNAMIC ||
		(segment->p_type == PT_LOAD &&
		 (!(segment->p_flags & PF_W) || segment->p_offset == 0)));
}

/* glibc's loader adds the bias to the table addresses in the dynamic section; musl's doesn't. */
static void unrelocate(uint8_t *dynamic, size_t size, size_t word, uint64_t bias)
{
	for (struct cursor c = cursor_over(dynamic, size); c.left >= 2 * word;) {
		uint64_t tag = cursor_uint(&c, word);
		uint8_t *slot = dynamic + (size - c.left);
		uint64_t value = cursor_uint(&c, word);

		if (value >= bias && (tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH ||
				      tag == DT_GNU_HASH || tag == DT_VERSYM)) {
			value = htole64(value - bias);
			memcpy(slot, &value, word);
		}
	}
}

static void forget_sections(uint8_t *bytes, size_t word)
{
	Elf64_Ehdr *wide = (Elf64_Ehdr *)bytes;
	Elf32_Ehdr *narrow = (Elf32_Ehdr *)bytes;

	if (word == 8)
		wide->e_shoff = wide->e_shnum = wide->e_shstrndx = 0;
	else
		narrow->e_shoff = narrow->e_shnum = narrow->e_shstrndx = 0;
}

/* The vdso is mapped whole: its section headers follow its only segment. */
static uint64_t whole_size(const struct headers *headers)
{
	size_t loads = 0;

	for (size_t i = 0; i < headers->segments.count; i++)
		loads += headers->segments.items[i].p_type == PT_LOAD;
	if (loads != 1 || !headers->sections_size || headers->sections_offset > COPY_MAX)
		return 0;
	return headers->sections_offset + headers->sections_size;
}

struct elf_image *image_copy(read_memory_fn *read, void *context, uint64_t start)
{
	SCOPED(headers_drop) struct headers headers = { 0 };

	if (!headers_read(read, context, start, &headers))
		return NULL;

	uint64_t bias = headers_bias(&headers, start), whole = MIN(whole_size(&headers), COPY_MAX);
	uint64_t size = MAX(whole, sizeof(Elf64_Ehdr));

	vector_each(segment, &headers.segments)
		if (is_wanted(segment))
			size = MAX(size, segment->p_offset + segment->p_filesz);

	uint8_t *bytes = image_map_zeros(size);

	if (!bytes)
		return NULL;

	bool has_sections = whole && read(context, start, bytes, whole) == whole;
	SCOPED(memory_drop) uint64_t *present = xcalloc(headers.segments.count, sizeof(*present));
	uint64_t budget = COPY_MAX;

	for (size_t i = 0; i < headers.segments.count; i++) {
		const GElf_Phdr *segment = &headers.segments.items[i];

		if (!is_wanted(segment))
			continue;
		present[i] = read(context, segment->p_vaddr + bias, bytes + segment->p_offset,
				  MIN(segment->p_filesz, budget));
		budget -= present[i];
		if (segment->p_type == PT_DYNAMIC)
			unrelocate(bytes + segment->p_offset, present[i], headers.word_size, bias);
	}
	if (!has_sections)
		forget_sections(bytes, headers.word_size);

	struct elf_image *image = image_adopt(bytes, size);

	if (image) {
		/* A live target may have changed between the reads; present follows the first. */
		headers_drop(&image->headers);
		image->headers = headers;
		headers.segments.items = NULL;
		image->present = TAKE(present);
	}
	return image;
}
