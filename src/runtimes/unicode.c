/* Encoding code units as UTF-8. */
#include "runtimes/unicode.h"

#include "base/memory.h"

#define UTF8_SIZE_MAX 4
#define REPLACEMENT 0xfffd
#define CHARACTER_MAX 0x10ffff
#define HIGH_SURROGATE 0xd800
#define LOW_SURROGATE 0xdc00
#define SURROGATE_BITS 0x3ffU

static bool is_surrogate(uint32_t unit, uint32_t kind)
{
	return (unit & ~SURROGATE_BITS) == kind;
}

static uint32_t next_character(struct cursor *units, size_t unit_size)
{
	uint32_t unit = (uint32_t)cursor_uint(units, unit_size);

	if (is_surrogate(unit, HIGH_SURROGATE)) {
		struct cursor ahead = *units;
		uint32_t low = (uint32_t)cursor_uint(&ahead, unit_size);

		if (!is_surrogate(low, LOW_SURROGATE))
			return REPLACEMENT;
		*units = ahead;
		return 0x10000 + ((unit & SURROGATE_BITS) << 10 | (low & SURROGATE_BITS));
	}
	if (unit == 0 || unit > CHARACTER_MAX || is_surrogate(unit, LOW_SURROGATE))
		return REPLACEMENT;
	return unit;
}

char *unicode_to_utf8(struct cursor units, size_t unit_size)
{
	static const uint8_t leads[UTF8_SIZE_MAX] = { 0, 0xc0, 0xe0, 0xf0 };
	char *text = xmalloc(units.left / unit_size * UTF8_SIZE_MAX + 1);
	char *end = text;

	while (units.left >= unit_size) {
		uint32_t character = next_character(&units, unit_size);
		int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);

		*end++ = (char)(leads[more] | character >> 6 * more);
		while (more-- > 0)
			*end++ = (char)(0x80 | (character >> 6 * more & 0x3f));
	}
	*end = '\0';
	return text;
}
