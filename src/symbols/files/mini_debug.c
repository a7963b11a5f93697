/* MiniDebugInfo: a small ELF file of function symbols, packed with xz into .gnu_debugdata. */
#include "symbols/files/image.h"

#include <lzma.h>
#include <sys/mman.h>

#define UNPACKED_MAX (256U << 20)
#define EXPANSION_MAX 200

struct elf_image *image_unpack_mini_debug(const struct elf_image *image)
{
	struct cursor packed = image_section_bytes(image, image_section(image, ".gnu_debugdata"));
	size_t room = MIN(packed.left * EXPANSION_MAX, UNPACKED_MAX), used = 0, size = 0;
	uint64_t memory_limit = UNPACKED_MAX;
	uint8_t *bytes = room ? image_map_zeros(room) : NULL;

	if (!bytes)
		return NULL;
	if (lzma_stream_buffer_decode(&memory_limit, 0, NULL, packed.at, &used, packed.left, bytes,
				      &size, room) == LZMA_OK)
		return image_adopt(bytes, room);
	munmap(bytes, room);
	return NULL;
}
