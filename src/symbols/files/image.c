/* ELF files, mapped. */
#include "symbols/files/image.h"

#include "symbols/files/paths.h"

#include <errno.h>
#include <sys/mman.h>

/* A search tries many files, so errno would keep only the last one's failure. */
static _Thread_local bool lacked_memory;

bool image_lacked_memory(void)
{
	bool lacked = lacked_memory;

	lacked_memory = false;
	return lacked;
}

static uint8_t *map_privately(size_t size, int fd)
{
	void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE,
			     MAP_PRIVATE | MAP_NORESERVE | (fd < 0 ? MAP_ANONYMOUS : 0), fd, 0);

	lacked_memory |= mapping == MAP_FAILED && errno == ENOMEM;
	return mapping == MAP_FAILED ? NULL : mapping;
}

static size_t read_bytes(void *context, uint64_t offset, void *buffer, size_t size)
{
	const struct elf_image *image = context;

	if (offset >= image->size)
		return 0;
	size = MIN(size, image->size - offset);
	memcpy(buffer, image->bytes + offset, size);
	return size;
}

static struct cursor slice(const struct elf_image *image, uint64_t offset, uint64_t size)
{
	struct cursor rest = cursor_at(cursor_over(image->bytes, image->size), offset);

	return cursor_slice(&rest, MIN(size, rest.left));
}

/* DWARF 5's .debug_sup, which a supplementary file and those that use it all have. */
static const char *read_debug_sup(const struct elf_image *image, struct cursor *checksum)
{
	struct cursor c = image_section_bytes(image, image_section(image, ".debug_sup"));

	cursor_take(&c, 2 + 1); /* version, is_supplementary */
	const char *name = cursor_string(&c);
	*checksum = cursor_slice(&c, cursor_u8(&c));
	return name;
}

const char *image_dwz_link(const struct elf_image *image, struct build_id *id)
{
	struct cursor c = image_section_bytes(image, image_section(image, ".gnu_debugaltlink"));
	const char *name = cursor_string(&c) ?: read_debug_sup(image, &c);

	return name && name[0] && build_id_from_bytes(c, id) ? name : NULL;
}

/* Sections come first: in a separate debug file the segments' offsets may be stale. */
static void find_build_id(struct elf_image *image)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_NOTE &&
		    build_id_from_notes(image_section_bytes(image, section), header.sh_addralign,
					&image->build_id))
			return;
	vector_each(segment, &image->headers.segments)
		if (segment->p_type == PT_NOTE &&
		    build_id_from_notes(slice(image, segment->p_offset, segment->p_filesz),
					segment->p_align, &image->build_id))
			return;

	/* A supplementary file names no other, and its checksum serves as its build id. */
	struct cursor checksum;
	const char *name = read_debug_sup(image, &checksum);

	if (name && !name[0])
		build_id_from_bytes(checksum, &image->build_id);
}

uint8_t *image_map_zeros(size_t size)
{
	return map_privately(size, -1);
}

struct elf_image *image_adopt(uint8_t *mapping, size_t size)
{
	struct elf_image *image = xcalloc(1, sizeof(*image));

	elf_version(EV_CURRENT);
	image->bytes = mapping;
	image->size = size;
	image->elf = elf_memory((char *)mapping, size);
	if (elf_kind(image->elf) != ELF_K_ELF) {
		image_free(image);
		errno = ENOEXEC;
		return NULL;
	}
	headers_read(read_bytes, image, 0, &image->headers);
	find_build_id(image);
	return image;
}

struct elf_image *image_open(const char *root, const char *path)
{
	SCOPED(fd_drop) int fd = path_open_in_root(root, path);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) != 0)
		return NULL;
	if (status.st_size < EI_NIDENT) {
		errno = ENOEXEC;
		return NULL;
	}

	size_t size = (size_t)status.st_size;
	uint8_t *mapping = map_privately(size, fd);
	struct elf_image *image = mapping ? image_adopt(mapping, size) : NULL;

	if (image) {
		image->path = path_join(root, path);
		image->stat = status;
	}
	return image;
}

int image_reopen(const struct elf_image *image)
{
	int fd = image->path ? path_open_in_root(NULL, image->path) : -1;
	struct stat now;

	if (fd >= 0 && (fstat(fd, &now) != 0 || now.st_dev != image->stat.st_dev ||
			now.st_ino != image->stat.st_ino)) {
		close(fd);
		return -1;
	}
	return fd;
}

bool image_was_overwritten(const struct elf_image *image)
{
	SCOPED(fd_drop) int fd = image_reopen(image);
	const struct stat *then = &image->stat;
	struct stat now;

	return fd >= 0 && fstat(fd, &now) == 0 &&
	       (now.st_size != then->st_size || now.st_mtim.tv_sec != then->st_mtim.tv_sec ||
		now.st_mtim.tv_nsec != then->st_mtim.tv_nsec);
}

struct elf_image *image_read(read_memory_fn *read, void *context, size_t size)
{
	uint8_t *bytes = image_map_zeros(size);

	if (!bytes)
		return NULL;
	if (read(context, 0, bytes, size) == size)
		return image_adopt(bytes, size);
	munmap(bytes, size);
	return NULL;
}

void image_free(struct elf_image *image)
{
	if (!image)
		return;
	elf_end(image->elf);
	munmap(image->bytes, image->size);
	headers_drop(&image->headers);
	free(image->present);
	free(image->path);
	free(image);
}

struct cursor image_at(const struct elf_image *image, uint64_t address)
{
	for (size_t i = 0; i < image->headers.segments.count; i++) {
		const GElf_Phdr *segment = &image->headers.segments.items[i];
		uint64_t size = image->present ? image->present[i] : segment->p_filesz;
		uint64_t into = address - segment->p_vaddr;

		if ((segment->p_type == PT_LOAD || segment->p_type == PT_DYNAMIC) && into < size)
			return slice(image, segment->p_offset + into, size - into);
	}
	return (struct cursor){ .failed = true };
}

Elf_Scn *elf_section_named(Elf *elf, const char *name)
{
	size_t names;
	GElf_Shdr header;

	if (elf_getshdrstrndx(elf, &names) != 0)
		return NULL;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
		if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
			continue;

		const char *found = elf_strptr(elf, names, header.sh_name);

		if (found && strcmp(found, name) == 0)
			return section;
	}
	return NULL;
}

Elf_Scn *image_section(const struct elf_image *image, const char *name)
{
	return elf_section_named(image->elf, name);
}

struct cursor image_section_bytes(const struct elf_image *image, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header))
		return (struct cursor){ .failed = true };
	return slice(image, header.sh_offset, header.sh_size);
}

bool image_has_dwarf(const struct elf_image *image)
{
	return image_section(image, ".debug_info") || image_section(image, ".zdebug_info");
}

bool image_has_code(const struct elf_image *image)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(image->elf, section));)
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR))
			return header.sh_type != SHT_NOBITS;
	return image->headers.segments.count > 0;
}
