/* Telling one library from another that has taken its address. */
#include "targets/tenancy.h"

#include <elf.h>
#include <libdeflate.h>

/* No bytes have this mark, so an image with it is loaded afresh when it is next seen. */
#define MARK_DOUBTED 1

/* Never 0. */
static uint64_t mark_of(const struct image_head *head)
{
	return (uint64_t)(head->size + 1) << 32 | libdeflate_crc32(0, head->bytes, head->size);
}

static uint64_t mark_at(struct target *t, uint64_t start)
{
	struct image_head head;

	image_head_read(&head, target_read_callback, t, start);
	return mark_of(&head);
}

void tenancy_keep_mark(struct map *marks, const struct image_head *head)
{
	*(uint64_t *)map_obtain_u64(marks, head->start, sizeof(uint64_t), NULL) = mark_of(head);
}

static void update(struct target *t, struct image *image, const struct map *marks)
{
	const uint64_t *kept = map_find_u64(marks, image->first.start);
	uint64_t mark = kept ? *kept : mark_at(t, image->first.start);
	bool added;
	struct tenancy *tenancy =
		map_obtain_u64(&t->tenancies, image->first.start, sizeof(*tenancy), &added);
	bool is_other = !added && (tenancy->is_stale || tenancy->mark != mark);

	if (added || is_other || tenancy->last_seen + 1 != t->readings)
		tenancy->since = t->readings;
	/* Its module may have been chosen by the other's build id. */
	if (image->mark != mark)
		address_space_unload(t->space, image);
	image->mark = tenancy->mark = mark;
	tenancy->last_seen = t->readings;
	tenancy->has_changed |= is_other;
	tenancy->is_stale = false;
}

void tenancies_update(struct target *t, const struct map *marks)
{
	size_t count;
	const struct mapping *mappings = address_space_mappings(t->space, &count);
	const struct mapping *entry = address_space_mapping_at(t->space, target_auxv(t, AT_ENTRY));

	t->readings++;
	for (const struct mapping *mapping = mappings; mapping < mappings + count; mapping++) {
		struct image *image = mapping->image;

		if (image && image->has_code && image->first.start == mapping->start &&
		    image->first.offset == 0 && image->first.path[0] == '/' && !mapping->shared &&
		    !(mapping->protection & PROT_WRITE) && !(entry && entry->image == image))
			update(t, image, marks);
	}
}

const struct tenancy *tenancy_of(const struct target *t, const struct image *image)
{
	return image && image->mark ? map_find_u64(&t->tenancies, image->first.start) : NULL;
}

uint64_t tenancy_read_mark(struct target *t, uint64_t address)
{
	const struct mapping *mapping = address_space_mapping_at(t->space, address);

	return mapping && tenancy_of(t, mapping->image) ? mark_at(t, mapping->image->first.start)
							: 0;
}

void tenancy_set_stale(struct target *t, struct image *image)
{
	struct tenancy *tenancy = (struct tenancy *)tenancy_of(t, image);

	if (!tenancy)
		return;
	tenancy->is_stale = tenancy->has_changed = true;
	image->mark = MARK_DOUBTED;
}

static void compare(struct target *t, struct image *image, uint64_t mark)
{
	const struct tenancy *tenancy = tenancy_of(t, image);

	/* A process that has ended shows nothing anywhere, and keeps its names. */
	if (tenancy && mark != tenancy->mark &&
	    target_read(t, target_auxv(t, AT_RANDOM), &(char){ 0 }, 1))
		tenancy_set_stale(t, image);
}

void tenancy_check(struct target *t, struct image *image)
{
	if (tenancy_of(t, image))
		compare(t, image, mark_at(t, image->first.start));
}

bool tenancy_read_headers(struct target *t, struct image *image, struct loaded_headers *out)
{
	struct image_head head;

	image_head_read(&head, target_read_callback, t, image->first.start);
	compare(t, image, mark_of(&head));
	return loaded_headers_decode(&head, out);
}

void tenancy_note_mapping(struct target *t, uint64_t address, const char *path)
{
	const struct mapping *mapping = address_space_mapping_at(t->space, address);

	/* Seen from another root, one path is the end of the other. */
	if (mapping && mapping->image && !strstr(mapping->image->first.path, path) &&
	    !strstr(path, mapping->image->first.path))
		tenancy_set_stale(t, mapping->image);
}

void tenancies_check_all(struct target *t)
{
	size_t count;
	const struct mapping *mappings = address_space_mappings(t->space, &count);

	for (size_t i = 0; i < count; i++)
		if (mappings[i].image && mappings[i].image->first.start == mappings[i].start)
			tenancy_check(t, mappings[i].image);
}
