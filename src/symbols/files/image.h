/* The bytes of one ELF image: a mapped file, or a copy of what a target has loaded. */
#pragma once

#include "symbols/files/headers.h"

#include <sys/stat.h>

struct elf_image {
	char *path;       /* NULL for a copy */
	struct stat stat; /* of the file */
	uint8_t *bytes;   /* private and writable, as libelf needs */
	size_t size;
	Elf *elf;
	struct headers headers; /* no segments in a dwz file */
	uint64_t *present;      /* in a copy: how many bytes of each segment could be read */
	struct build_id build_id;
};

/*
 * Maps a regular file, and keeps no descriptor. With a root, path and its symbolic links resolve
 * inside that directory. NULL with errno, which is ENOEXEC if the file is not ELF.
 */
struct elf_image *image_open(const char *root, const char *path);

/* Whether an image has failed for want of memory since this thread last asked. */
bool image_lacked_memory(void);
#define IMAGE_NO_MEMORY "out of memory; free some, or raise `ulimit -v`"

/* A descriptor of the very file that was mapped, or -1. */
int image_reopen(const struct elf_image *image);

/* Whether the file has been written to since, which changes the mapped bytes too. */
bool image_was_overwritten(const struct elf_image *image);

/* Copies a whole file, which read gives by offset. NULL if any of it is missing. */
struct elf_image *image_read(read_memory_fn *read, void *context, size_t size);

/* Copies the read-only part of the image loaded at start. NULL if its headers are unreadable. */
struct elf_image *image_copy(read_memory_fn *read, void *context, uint64_t start);

/* The image that .gnu_debugdata holds, or NULL. */
struct elf_image *image_unpack_mini_debug(const struct elf_image *image);

/* Room to build an image in, whose untouched pages cost nothing; or NULL. */
uint8_t *image_map_zeros(size_t size);

/* Takes over a mapping, which it releases on failure too. */
struct elf_image *image_adopt(uint8_t *mapping, size_t size);

void image_free(struct elf_image *image);

static inline void image_drop(struct elf_image **image)
{
	image_free(*image);
}

/* The bytes from an address to the end of its segment; failed if there are none. */
struct cursor image_at(const struct elf_image *image, uint64_t address);

/* A section that has contents, by name; or NULL. */
Elf_Scn *elf_section_named(Elf *elf, const char *name);
Elf_Scn *image_section(const struct elf_image *image, const char *name);

/* A section's bytes as the file stores them; failed for NULL. */
struct cursor image_section_bytes(const struct elf_image *image, Elf_Scn *section);

/* The path and build id of the file that dwz moved shared DWARF to; NULL if there is none. */
const char *image_dwz_link(const struct elf_image *image, struct build_id *id);

bool image_has_dwarf(const struct elf_image *image);

/* False for a separate debug file, whose segments are empty. */
bool image_has_code(const struct elf_image *image);
