/* Escaping and colouring text. */
#include "output/sink.h"

#include "base/utf8.h"

#include <stdarg.h>
#include <wchar.h>

static const char *const style_codes[] = {
	[STYLE_HEADING] = "\033[1m", [STYLE_FUNCTION] = "\033[33m", [STYLE_SOURCE] = "\033[32m",
	[STYLE_DIM] = "\033[2m",     [STYLE_WARNING] = "\033[35m",  [STYLE_ALARM] = "\033[1;31m",
};

/* Control characters, and the marks that break a line or reorder it. */
static bool is_dangerous(uint32_t c)
{
	return c < 0x20 || (c >= 0x7f && c <= 0x9f) || c == 0x200e || c == 0x200f ||
	       (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* Writes text, if file isn't NULL, and gives the columns that it takes. */
static size_t write_escaped(FILE *file, const char *text)
{
	size_t columns = 0;

	while (*text) {
		size_t length = 0;
		uint32_t character;

		while (text[length] >= ' ' && text[length] <= '~')
			length++;
		columns += length;
		if (length == 0 && (length = utf8_decode(text, &character)) &&
		    !is_dangerous(character)) {
			int width = wcwidth((wchar_t)character);

			columns += width < 0 ? 1 : (size_t)width;
		} else if (text[0] < ' ' || text[0] > '~') {
			if (file)
				fprintf(file, "\\x%02x", (unsigned char)*text);
			columns += strlen("\\x00");
			text++;
			continue;
		}
		if (file)
			fwrite_unlocked(text, 1, length, file);
		text += length;
	}
	return columns;
}

PRINTF(3, 0)
static void print_formatted(struct sink *sink, enum style style, const char *fmt, va_list args)
{
	SCOPED(memory_drop) char *long_text = NULL;
	char text[256];
	va_list again;
	bool colored = sink->color && style != STYLE_PLAIN;

	va_copy(again, args);
	if (vsnprintf(text, sizeof(text), fmt, args) >= (int)sizeof(text))
		long_text = xvasprintf(fmt, again);
	va_end(again);
	if (colored)
		fputs_unlocked(style_codes[style], sink->file);
	sink->column += write_escaped(sink->file, long_text ?: text);
	if (colored)
		fputs_unlocked("\033[m", sink->file);
}

void sink_print(struct sink *sink, enum style style, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_formatted(sink, style, fmt, args);
	va_end(args);
}

void sink_end_line(struct sink *sink)
{
	putc_unlocked('\n', sink->file);
	sink->column = 0;
}

void sink_line(struct sink *sink, enum style style, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	print_formatted(sink, style, fmt, args);
	va_end(args);
	sink_end_line(sink);
}

void sink_pad(struct sink *sink, size_t column)
{
	for (column = MAX(column, sink->column + (sink->column > 0)); sink->column < column;
	     sink->column++)
		putc_unlocked(' ', sink->file);
}

size_t sink_text_width(const char *text)
{
	return write_escaped(NULL, text);
}

bool sink_text_is_plain(const char *text)
{
	uint32_t character;

	for (size_t length; *text; text += length)
		if (!(length = utf8_decode(text, &character)) || is_dangerous(character))
			return false;
	return true;
}

void sink_print_within(struct sink *sink, enum style style, const char *text, size_t columns)
{
	size_t length = strlen(text);

	if (!sink->is_terminal || sink_text_width(text) <= columns) {
		sink_print(sink, style, "%s", text);
		return;
	}
	length = MIN(length, MAX(columns, 4) - strlen("..."));
	while (length > 0 && (text[length] & 0xc0) == 0x80)
		length--;
	sink_print(sink, style, "%.*s...", (int)length, text);
}

FILE *memory_stream_open(char **text, size_t *size)
{
	FILE *stream = open_memstream(text, size);

	if (!stream)
		xmalloc_failed(BUFSIZ);
	return stream;
}
