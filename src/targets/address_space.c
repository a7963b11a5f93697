/* The sorted list of a process's mappings, and their grouping into images. */
#include "targets/address_space.h"

/* A module's segments follow each other closely, but its .bss or a gap may lie between. */
#define IMAGE_GAP_MAX 4

/* Paths are interned, so equal keys mean the same load of the same file. */
struct image_key {
	const char *path;
	uint64_t start, offset, inode;
};

struct address_space {
	VECTOR(struct mapping) mappings;
	struct map paths;
	struct map images; /* of struct image, by struct image_key; never shrinks */
	struct map wholes; /* by path: the start of an image that has both its header and code */
	uint64_t generation, unloads;
	image_loader_fn *load;
	void *context;
};

struct address_space *address_space_new(image_loader_fn *load, void *context)
{
	struct address_space *space = xcalloc(1, sizeof(*space));

	space->load = load;
	space->context = context;
	return space;
}

void address_space_free(struct address_space *space)
{
	if (!space)
		return;
	vector_free(&space->mappings);
	map_free(&space->paths);
	map_free(&space->images);
	map_free(&space->wholes);
	free(space);
}

struct address_space *address_space_copy(const struct address_space *space, void *context)
{
	struct address_space *copy = address_space_new(space->load, context);

	vector_each(mapping, &space->mappings) {
		address_space_add(copy, mapping);

		struct image *image = vector_last(&copy->mappings)->image;

		if (image && mapping->image && mapping->image->loaded) {
			image->module = mapping->image->module;
			image->bias = mapping->image->bias;
			image->loaded = true;
		}
	}
	return copy;
}

/* Makes address a boundary between mappings, and gives the index of the first from there on. */
static size_t split_at(struct address_space *space, uint64_t address)
{
	struct mapping *below = vector_floor(&space->mappings, start, address);

	if (!below)
		return 0;

	size_t index = (size_t)(below - space->mappings.items);

	if (below->start == address)
		return index;
	if (address < below->end) {
		struct mapping upper = *below;

		below->end = address;
		upper.offset += address - upper.start;
		upper.start = address;
		vector_insert(&space->mappings, index + 1, upper);
	}
	return index + 1;
}

/* Unmaps a range, and gives the index at which it would lie. */
static size_t make_room(struct address_space *space, uint64_t start, uint64_t end)
{
	if (space->mappings.count == 0 || vector_last(&space->mappings)->end <= start)
		return space->mappings.count;

	size_t first = split_at(space, start), after = split_at(space, end);
	struct mapping *items = space->mappings.items;

	memmove(items + first, items + after, (space->mappings.count - after) * sizeof(*items));
	space->mappings.count -= after - first;
	return first;
}

bool mapping_has_file(const struct mapping *mapping)
{
	return mapping->path && (mapping->path[0] != '[' || strcmp(mapping->path, "[vdso]") == 0);
}

static bool continues_image(const struct mapping *below, const struct mapping *mapping)
{
	if (below->path != mapping->path || below->inode != mapping->inode ||
	    below->shared != mapping->shared)
		return false;
	/* Where only code is recorded, this is the same library loaded once more. */
	if (mapping->offset == below->offset &&
	    (mapping->protection & below->protection & PROT_EXEC))
		return false;
	if (mapping->offset > 0)
		return mapping->offset >= below->image->first.offset;
	/* lld and mold map a small file's first page once for each segment. */
	return below->offset == 0 && below->end == mapping->start &&
	       below->end - below->start <= 0x10000;
}

static struct image *image_starting_with(struct address_space *space, const struct mapping *first)
{
	struct image_key key = { first->path, first->start, first->offset, first->inode };
	struct image *image = map_obtain(&space->images, &key, sizeof(key), sizeof(*image), NULL);

	image->first = *first;
	image->file_name = image->file_name ?: lbasename(first->path);
	return image;
}

static struct image *image_for(struct address_space *space, size_t index,
			       const struct mapping *mapping)
{
	if (!mapping_has_file(mapping))
		return NULL;
	for (size_t back = 1; back <= MIN(index, IMAGE_GAP_MAX); back++) {
		const struct mapping *below = &space->mappings.items[index - back];

		if (below->image && continues_image(below, mapping))
			return below->image;
		if (below->image)
			break;
	}
	return image_starting_with(space, mapping);
}

static uint64_t generation_share(const struct image *image)
{
	uint64_t mixed = (uintptr_t)image * 0x9e3779b97f4a7c15U;

	return mixed ^ mixed >> 29;
}

static void note_code(struct address_space *space, const struct mapping *mapping)
{
	struct image *image = mapping->image;

	if (!image || !(mapping->protection & PROT_EXEC))
		return;
	if (!image->has_code)
		image->code = *mapping;
	image->has_code = true;
	if (image->first.offset == 0)
		*(uint64_t *)map_obtain_u64(&space->wholes, (uintptr_t)image->first.path,
					    sizeof(uint64_t), NULL) = image->first.start;
	/* A sum, so that reading the same mappings again gives the same generation. */
	space->generation += generation_share(image);
}

void address_space_add(struct address_space *space, const struct mapping *mapping)
{
	struct mapping added = *mapping;

	if (added.start >= added.end)
		return;

	size_t index = make_room(space, added.start, added.end);

	added.path = map_intern(&space->paths, added.path);
	added.is_placed = false;
	added.image = image_for(space, index, &added);
	note_code(space, &added);
	vector_insert(&space->mappings, index, added);
}

void address_space_place(struct address_space *space, const struct mapping *part,
			 const struct mapping *first, int protection)
{
	struct mapping *mapping = &space->mappings.items[part - space->mappings.items];

	mapping->image = image_starting_with(space, first);
	mapping->is_placed = true;
	if (mapping->protection_is_guess)
		mapping->protection = protection;
}

void address_space_regroup(struct address_space *space)
{
	space->generation = 0;
	for (size_t i = 0; i < space->mappings.count; i++) {
		struct mapping *mapping = &space->mappings.items[i];

		if (!mapping->is_placed)
			mapping->image = image_for(space, i, mapping);
		if (mapping->image && mapping->image->first.start == mapping->start) {
			mapping->image->has_code = false;
			mapping->image->is_placed = mapping->is_placed;
		}
		note_code(space, mapping);
	}
}

void address_space_unload(struct address_space *space, struct image *image)
{
	space->unloads += image->loaded;
	image->loaded = false;
}

void address_space_clear(struct address_space *space)
{
	space->mappings.count = 0;
	space->generation = 0;
}

uint64_t address_space_generation(const struct address_space *space)
{
	return space->generation + space->unloads;
}

const struct mapping *address_space_mappings(const struct address_space *space, size_t *count)
{
	static const struct mapping none;

	*count = space->mappings.count;
	/* C lets nothing be added to NULL, not even 0. */
	return space->mappings.items ?: &none;
}

const struct mapping *address_space_mapping_at(const struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = vector_floor(&space->mappings, start, address);

	return mapping && address < mapping->end ? mapping : NULL;
}

static const struct image *loaded(struct address_space *space, struct image *image)
{
	if (image && !image->loaded) {
		/* Set first: the loader reads memory, which may ask for this very image. */
		image->loaded = true;
		space->load(space->context, image);
	}
	return image && image->module ? image : NULL;
}

const struct image *address_space_image_at(struct address_space *space, uint64_t address)
{
	const struct mapping *mapping = address_space_mapping_at(space, address);

	return mapping ? loaded(space, mapping->image) : NULL;
}

const struct image *address_space_whole_of(struct address_space *space, const struct mapping *part)
{
	const uint64_t *start = map_find_u64(&space->wholes, (uintptr_t)part->path);
	const struct mapping *head = start ? address_space_mapping_at(space, *start) : NULL;

	if (!head || head->path != part->path || head->inode != part->inode ||
	    head->deleted != part->deleted || !head->image || head->image->first.offset != 0)
		return NULL;
	return loaded(space, head->image);
}

const struct image *address_space_next_image(struct address_space *space, const char *prefix,
					     size_t *position)
{
	size_t length = strlen(prefix);

	while (*position < space->mappings.count) {
		const struct mapping *mapping = &space->mappings.items[(*position)++];
		struct image *image = mapping->image;

		if (image && image->has_code && image->first.start == mapping->start &&
		    strncmp(image->file_name, prefix, length) == 0 && loaded(space, image))
			return image;
	}
	return NULL;
}

const struct image *address_space_find_image(struct address_space *space, const char *prefix)
{
	return address_space_next_image(space, prefix, &(size_t){ 0 });
}

bool path_cut_deleted(char *path)
{
	size_t length = strlen(path), suffix = strlen(DELETED_SUFFIX);

	if (length <= suffix || strcmp(path + length - suffix, DELETED_SUFFIX) != 0)
		return false;
	path[length - suffix] = '\0';
	return true;
}
