/* Building up a string. */
#include "output/text.h"

#include <stdarg.h>

void text_add(struct text *text, const char *fmt, ...)
{
	va_list arguments;

	va_start(arguments, fmt);
	SCOPED(memory_drop) char *piece = xvasprintf(fmt, arguments);
	size_t length = strlen(piece);

	va_end(arguments);
	text->chars = xrealloc(text->chars, text->length + length + 1);
	memcpy(text->chars + text->length, piece, length + 1);
	text->length += length;
}

char *text_take(struct text *text)
{
	text->length = 0;
	return TAKE(text->chars) ?: xstrdup("");
}
