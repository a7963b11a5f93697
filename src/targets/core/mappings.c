/* A core's address space: its segments merged with what is known of the files behind them. */
#include "targets/core/core.h"

void core_name_mapping(struct core *core, struct mapping mapping)
{
	if (mapping.start >= mapping.end || core->named.count >= CORE_SEGMENTS_MAX)
		return;
	mapping.path =
		mapping.path && *mapping.path ? map_intern(&core->paths, mapping.path) : NULL;
	vector_push(&core->named, mapping);
}

static int compare_mappings(const void *a, const void *b)
{
	return COMPARE(((const struct mapping *)a)->start, ((const struct mapping *)b)->start);
}

/* Names the segment at an address that the auxiliary vector gives. */
static void name_segment(struct core *core, uint64_t auxv_type, const char *name)
{
	uint64_t address = target_auxv(&core->target, auxv_type);
	const struct core_segment *segment = address ? core_segment_at(core, address) : NULL;

	if (segment)
		core_name_mapping(core, (struct mapping){ .start = segment->start,
							  .end = segment->end,
							  .path = name });
}

/*
 * Sets the protections of one file's consecutive mappings. gcore writes no segment for a mapping
 * that it leaves out, so those come from the image's own headers. Without the headers, a file that
 * is mapped in several parts may hold code in any.
 */
static void set_protections(struct core *core, struct mapping *run, size_t count)
{
	SCOPED(headers_drop) struct headers headers = { 0 };
	bool has_headers = count > 1 && headers_read(core_read_saved, core, run->start, &headers);
	uint64_t bias = headers_bias(&headers, run->start);

	for (struct mapping *mapping = run; mapping < run + count; mapping++) {
		const struct core_segment *segment = core_segment_at(core, mapping->start);

		mapping->protection_is_guess = !segment;
		if (segment)
			mapping->protection = segment->protection;
		else if (has_headers)
			mapping->protection = elf_flags_protection(
				headers_page_flags(&headers, mapping->start - bias));
		else
			mapping->protection = count > 1 ? PROT_READ | PROT_EXEC : PROT_READ;
	}
}

static void set_all_protections(struct core *core)
{
	struct mapping *named = core->named.items;

	for (size_t first = 0, next = 0; first < core->named.count; first = next) {
		do
			next++;
		while (next < core->named.count && named[next].path == named[first].path &&
		       (named[next].offset || named[next].start == named[next - 1].end));
		set_protections(core, named + first, next - first);
	}
}

/* Adds as anonymous the parts of segments that lie between two addresses. */
static void add_anonymous(struct core *core, size_t *next_segment, uint64_t from, uint64_t to)
{
	for (; *next_segment < core->segments.count; ++*next_segment) {
		const struct core_segment *segment = &core->segments.items[*next_segment];
		struct mapping mapping = { .start = MAX(segment->start, from),
					   .end = MIN(segment->end, to),
					   .protection = segment->protection };

		if (mapping.start < mapping.end)
			address_space_add(core->target.space, &mapping);
		if (segment->end > to)
			break;
	}
}

void core_build_address_space(struct core *core)
{
	uint64_t covered = 0;
	size_t next_segment = 0;

	if (!core->by_sonde) {
		name_segment(core, AT_SYSINFO_EHDR, "[vdso]");
		name_segment(core, AT_RANDOM, "[stack]");
	}
	vector_sort(&core->named, compare_mappings);
	if (!core->by_sonde)
		set_all_protections(core);
	vector_each(mapping, &core->named) {
		if (mapping->start < covered)
			continue;
		add_anonymous(core, &next_segment, covered, mapping->start);
		address_space_add(core->target.space, mapping);
		covered = mapping->end;
	}
	add_anonymous(core, &next_segment, covered, UINT64_MAX);
	vector_free(&core->named);
	core->loading_image = true;
	target_place_images(&core->target);
	core->loading_image = false;
}
