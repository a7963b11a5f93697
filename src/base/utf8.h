/* Reading UTF-8 whatever the locale, which mbrtowc can't. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Some editors start a file with it. */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The length of the byte order mark that starts a NUL-terminated text, or 0. */
static inline size_t utf8_mark_length(const char *text)
{
	size_t length = strlen(BYTE_ORDER_MARK);

	return strncmp(text, BYTE_ORDER_MARK, length) == 0 ? length : 0;
}

/* The length of the character that starts a NUL-terminated text, or 0 if it is invalid. */
static inline size_t utf8_decode(const char *text, uint32_t *character)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;
	size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;

	*character = bytes[0];
	if (bytes[0] < 0x80)
		return 1;
	if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
		return 0;
	*character &= 0x7fU >> length;
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		*character = *character << 6 | (bytes[i] & 0x3f);
	}
	if (*character < least[length] || *character > 0x10ffff || *character >> 11 == 0xd800 >> 11)
		return 0;
	return length;
}
