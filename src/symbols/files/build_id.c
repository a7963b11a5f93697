/* Build ids: in notes, and as text. */
#include "symbols/files/headers.h"

#include <ctype.h>

struct build_id_text build_id_format(const struct build_id *id)
{
	static const char digits[] = "0123456789abcdef";
	struct build_id_text out = { 0 };

	for (size_t i = 0; i < MIN(id->size, BUILD_ID_MAX); i++) {
		out.text[2 * i] = digits[id->bytes[i] >> 4];
		out.text[2 * i + 1] = digits[id->bytes[i] & 0xf];
	}
	return out;
}

bool build_id_parse(const char *hex, struct build_id *out)
{
	size_t length = strlen(hex);
	struct build_id id = { .size = (uint8_t)(length / 2) };

	if (!length || length % 2 || length / 2 > BUILD_ID_MAX)
		return false;
	for (size_t i = 0; i < id.size; i++) {
		const char pair[] = { hex[2 * i], hex[2 * i + 1], '\0' };

		if (!isxdigit((unsigned char)pair[0]) || !isxdigit((unsigned char)pair[1]))
			return false;
		id.bytes[i] = (uint8_t)strtoul(pair, NULL, 16);
	}
	*out = id;
	return true;
}

bool build_id_equal(const struct build_id *a, const struct build_id *b)
{
	return a->size == b->size && memcmp(a->bytes, b->bytes, a->size) == 0;
}

bool build_id_from_bytes(struct cursor bytes, struct build_id *out)
{
	if (!bytes.left || bytes.left > BUILD_ID_MAX)
		return false;
	*out = (struct build_id){ .size = (uint8_t)bytes.left };
	memcpy(out->bytes, bytes.at, bytes.left);
	return true;
}

bool build_id_from_notes(struct cursor notes, uint64_t alignment, struct build_id *out)
{
	size_t unit = alignment == 8 ? 8 : 4, total = notes.left;

	while (notes.left) {
		uint32_t name_size = cursor_u32(&notes);
		uint32_t size = cursor_u32(&notes);
		uint32_t type = cursor_u32(&notes);
		const char *name = cursor_take(&notes, name_size);

		cursor_take(&notes, (notes.left - total) % unit);
		struct cursor bytes = cursor_slice(&notes, size);

		if (name && type == NT_GNU_BUILD_ID && name_size == sizeof(ELF_NOTE_GNU) &&
		    memcmp(name, ELF_NOTE_GNU, name_size) == 0 && build_id_from_bytes(bytes, out))
			return true;
		cursor_take(&notes, (notes.left - total) % unit);
	}
	return false;
}
