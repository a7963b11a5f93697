/* One process's mappings, and the modules that they belong to. */
#pragma once

#include "symbols/module.h"

#include <sys/mman.h>

struct mapping {
	uint64_t start, end;
	uint64_t offset;  /* in the file */
	const char *path; /* a file, or a name like "[vdso]"; NULL if anonymous */
	uint64_t inode;   /* tells apart files that had the same path; 0 if unknown */
	int protection;   /* PROT_READ and the others */
	bool deleted;
	bool shared;
	bool protection_is_guess; /* as in a core that has no segment for it */
	bool is_placed;           /* by address_space_place */
	struct image *image;      /* the address space's own: use address_space_image_at */
};

/* Whether it maps something that may be an image: a file, or the vdso. */
bool mapping_has_file(const struct mapping *mapping);

#define DELETED_SUFFIX " (deleted)"

/* Cuts DELETED_SUFFIX off a path as the kernel gives it. True if it was there. */
bool path_cut_deleted(char *path);

/* One load of a file. The fields from module on are filled when it is first asked for. */
struct image {
	struct mapping first;  /* its lowest mapping */
	struct mapping code;   /* its lowest executable one, if it has_code */
	const char *file_name; /* the end of first.path */
	bool has_code;
	bool is_placed;        /* its header is known to lie at first.start */
	struct module *module; /* NULL if the file is no ELF image */
	uint64_t bias;
	uint64_t mark; /* see tenancy.h; 0 if it is not followed */
	bool loaded;
};

/* Sets image->module and image->bias. */
typedef void image_loader_fn(void *context, struct image *image);

struct address_space;

struct address_space *address_space_new(image_loader_fn *load, void *context);
void address_space_free(struct address_space *space);

/* A copy, as fork makes one, whose images load through context. */
struct address_space *address_space_copy(const struct address_space *space, void *context);

/*
 * Adds a copy of mapping, replacing what it overlaps; quickest in ascending order. A file's
 * mapping joins the image of the same file just below it, or starts a new one.
 */
void address_space_add(struct address_space *space, const struct mapping *mapping);

/*
 * Overrules that: part belongs to the image whose lowest mapping is first, and whose headers ask
 * for that protection there. Call address_space_regroup after the last.
 */
void address_space_place(struct address_space *space, const struct mapping *part,
			 const struct mapping *first, int protection);
void address_space_regroup(struct address_space *space);

/* Has the image loaded afresh when it is next asked for. */
void address_space_unload(struct address_space *space, struct image *image);

/* Forgets the mappings, as exec does. Images that come back unchanged aren't loaded again. */
void address_space_clear(struct address_space *space);

/* Changes when the set of images does, as on dlopen or exec. */
uint64_t address_space_generation(const struct address_space *space);

/* In ascending order. Mappings are valid until the next change, images as long as the space. */
const struct mapping *address_space_mappings(const struct address_space *space, size_t *count);
const struct mapping *address_space_mapping_at(const struct address_space *space, uint64_t address);

/* The loaded image at address, or NULL where there is no module. */
const struct image *address_space_image_at(struct address_space *space, uint64_t address);

/* The loaded image of which part maps a piece again, as V8 does its builtins; or NULL. */
const struct image *address_space_whole_of(struct address_space *space, const struct mapping *part);

/*
 * Steps through the images that have code, in ascending order, loading those whose file name
 * starts with prefix ("" for all). Start with *position at 0.
 */
const struct image *address_space_next_image(struct address_space *space, const char *prefix,
					     size_t *position);

/* The lowest of those images, or NULL. */
const struct image *address_space_find_image(struct address_space *space, const char *prefix);
