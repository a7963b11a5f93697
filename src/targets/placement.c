/*
 * Telling which mappings make up each loaded program and library. The look of the mappings can
 * mislead: a linker may map a file's first page once for each segment, a program may map a library
 * again as data, or move its code to anonymous memory. So the kernel's auxiliary vector and the
 * loader's list each give one address in an image, and its program headers give the rest.
 */
#include "symbols/files/headers.h"
#include "targets/link_map.h"
#include "targets/pages.h"
#include "targets/tenancy.h"

/* Bounds on the search for one image, far above real use. */
#define MAPPINGS_MAX 4096
#define CANDIDATES_MAX 8
#define SEGMENTS_MAX 128

/* An address that is known to lie in an image, and what lies there. */
struct clue {
	uint64_t address;
	enum { ENTRY_POINT, DYNAMIC_SECTION } kind;
};

struct load {
	const struct mapping *head; /* where its ELF header lies */
	struct image_head bytes;
	struct headers headers;
	uint64_t bias;
};

static void load_drop(struct load *load)
{
	headers_drop(&load->headers);
}

static bool may_hold_header(const struct mapping *mapping)
{
	return (mapping->protection & PROT_EXEC && !mapping_has_file(mapping)) ||
	       (mapping_has_file(mapping) && mapping->offset == 0 && !mapping->shared);
}

static bool read_load(struct target *t, const struct mapping *head, struct clue clue,
		      struct load *out)
{
	headers_drop(&out->headers);
	image_head_read(&out->bytes, target_read_callback, t, head->start);
	if (!headers_decode(&out->bytes, &out->headers) ||
	    out->headers.segments.count > SEGMENTS_MAX)
		return false;
	out->head = head;
	out->bias = headers_bias(&out->headers, head->start);
	return clue.address == (clue.kind == ENTRY_POINT
					? out->headers.entry + out->bias
					: headers_dynamic_address(&out->headers, out->bias));
}

/* Searches downwards for the header that puts the clue where it is. */
static bool find_load(struct target *t, struct clue clue, struct load *out)
{
	size_t count, candidates = 0;
	const struct mapping *lowest = address_space_mappings(t->space, &count);
	const struct mapping *inside = address_space_mapping_at(t->space, clue.address);
	size_t reach = inside ? MIN((size_t)(inside - lowest) + 1, MAPPINGS_MAX) : 0;

	for (size_t back = 0; back < reach && candidates < CANDIDATES_MAX; back++) {
		const struct mapping *mapping = inside - back;

		if (mapping->is_placed)
			break;
		if (!may_hold_header(mapping))
			continue;
		candidates++;
		if (read_load(t, mapping, clue, out))
			return true;
	}
	return false;
}

static const GElf_Phdr *last_segment(const struct load *load)
{
	const GElf_Phdr *last = NULL;

	vector_each(segment, &load->headers.segments)
		if (segment->p_type == PT_LOAD)
			last = segment;
	return last;
}

/* Code may have been moved, and the header with it. The data then still tells the file. */
static const struct mapping *find_file(struct target *t, const struct load *load,
				       const GElf_Phdr *last)
{
	const struct mapping *data = address_space_mapping_at(t->space, last->p_vaddr + load->bias);

	if ((load->head->protection & PROT_EXEC) && data && mapping_has_file(data))
		return data;
	return mapping_has_file(load->head) ? load->head : NULL;
}

static void place_load(struct target *t, const struct load *load)
{
	const GElf_Phdr *last = last_segment(load);
	const struct mapping *file = last ? find_file(t, load, last) : NULL;

	if (!file)
		return;

	size_t count;
	const struct mapping *all = address_space_mappings(t->space, &count);
	const struct mapping *stop = load->head + MIN(all + count - load->head, MAPPINGS_MAX);
	uint64_t end = load->bias + last->p_vaddr + last->p_memsz;
	struct mapping first = *file;

	first.start = load->head->start;
	first.end = load->head->end;
	first.offset = 0;
	for (const struct mapping *part = load->head; part < stop && part->start < end; part++) {
		int asked = elf_flags_protection(
			headers_page_flags(&load->headers, part->start - load->bias));
		bool is_moved_code = asked & part->protection & PROT_EXEC;

		if (part->is_placed)
			break;
		if (is_moved_code || (part->path == first.path && part->inode == first.inode))
			address_space_place(t->space, part, &first, asked);
	}
}

/* Gives the address of the image's dynamic section, or 0. */
static uint64_t place(struct target *t, struct clue clue, struct map *marks)
{
	SCOPED(load_drop) struct load load = { 0 };

	if (!find_load(t, clue, &load))
		return 0;
	place_load(t, &load);
	tenancy_keep_mark(marks, &load.bytes);
	return headers_dynamic_address(&load.headers, load.bias);
}

void target_place_images(struct target *t)
{
	SCOPED(map_free) struct map marks = { 0 };
	uint64_t dynamic = place(t, (struct clue){ target_auxv(t, AT_ENTRY), ENTRY_POINT }, &marks);
	SCOPED(vector_drop) struct link_map_list list = link_map_read(t, dynamic);

	vector_each(entry, &list)
		place(t, (struct clue){ entry->dynamic, DYNAMIC_SECTION }, &marks);
	address_space_regroup(t->space);
	if (target_is_live(t))
		tenancies_update(t, &marks);
}
