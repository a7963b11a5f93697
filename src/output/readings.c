/* Values as text, in gdb's notation. */
#include "output/readings.h"

#include <float.h>
#include <inttypes.h>

#define INDENT_STEP 2

static void write_quoted(FILE *stream, const uint8_t *text, size_t length, uint8_t quote)
{
	static const char codes[] = "\a\b\f\n\r\t\v", letters[] = "abfnrtv";

	fputc(quote, stream);
	for (size_t i = 0; i < length; i++) {
		const char *code = text[i] ? strchr(codes, text[i]) : NULL;

		/* The sink passes valid UTF-8 on, and escapes the rest. */
		if (code)
			fprintf(stream, "\\%c", letters[code - codes]);
		else if (text[i] == quote || text[i] == '\\')
			fprintf(stream, "\\%c", text[i]);
		else if (text[i] < ' ' || text[i] == 0x7f || (text[i] > 0x7f && length == 1))
			fprintf(stream, "\\%03o", text[i]);
		else
			fputc(text[i], stream);
	}
	fputc(quote, stream);
}

static void write_digits(FILE *stream, unsigned __int128 number, unsigned base, int least_digits)
{
	if (number >= base || least_digits > 1)
		write_digits(stream, number / base, base, least_digits - 1);
	fputc("0123456789abcdef"[number % base], stream);
}

static void write_decimal(FILE *stream, unsigned __int128 bits, uint64_t size, bool is_signed)
{
	unsigned __int128 sign = (unsigned __int128)1 << (8 * size - 1);

	if (is_signed && (bits & sign)) {
		fputc('-', stream);
		bits = 2 * sign - bits;
	}
	write_digits(stream, bits, 10, 1);
}

static void write_integer(FILE *stream, const struct reading *reading, uint64_t size, char format)
{
	const struct type *type = reading->type;
	uint8_t character = (uint8_t)reading->bits;

	switch (format) {
	case 'a':
	case 'x':
	case 'z':
		fputs("0x", stream);
		write_digits(stream, reading->bits, 16, format == 'z' ? 2 * (int)size : 1);
		break;
	case 'o':
		fputs(reading->bits ? "0" : "", stream);
		write_digits(stream, reading->bits, 8, 1);
		break;
	case 't':
	case FORMAT_PADDED_BINARY:
		write_digits(stream, reading->bits, 2, format == 't' ? 1 : 8 * (int)size);
		break;
	case 'c':
		write_decimal(stream, character, 1, type->is_signed);
		fputc(' ', stream);
		write_quoted(stream, &character, 1, '\'');
		break;
	case 'd':
	case 'u':
		write_decimal(stream, reading->bits, size, format == 'd');
		break;
	default:
		if (type->kind == TYPE_CHARACTER)
			write_integer(stream, reading, size, 'c');
		else if (type->kind == TYPE_BOOLEAN && reading->bits <= 1)
			fputs(reading->bits ? "true" : "false", stream);
		else if (reading->label)
			fputs(reading->label, stream);
		else
			write_decimal(stream, reading->bits, size, type->is_signed);
	}
}

/* With no more digits than it takes to tell it from its neighbours. */
static void write_real(FILE *stream, long double real, uint64_t size)
{
	char text[64];

	for (int digits = size == 4 ? FLT_DIG : DBL_DIG; digits <= LDBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*Lg", digits, real);
		if (real == (size == 4   ? strtof(text, NULL)
			     : size == 8 ? strtod(text, NULL)
					 : strtold(text, NULL)))
			break;
	}
	fputs(text, stream);
}

static void write_text(FILE *stream, const struct reading *reading)
{
	write_quoted(stream, reading->text, reading->length, '"');
	fputs(reading->is_cut ? "..." : "", stream);
}

static void write_pointer(FILE *stream, const struct reading *reading, char format)
{
	if (format && format != 'a' && format != 's') {
		write_integer(stream, reading, sizeof(uint64_t), format);
		return;
	}
	write_integer(stream, reading, sizeof(uint64_t), 'x');
	if (reading->label)
		fprintf(stream, " <%s>", reading->label);
	if (reading->text && format != 'a') {
		fputc(' ', stream);
		write_text(stream, reading);
	} else if (reading->text_is_unreadable) {
		fprintf(stream, " <%s>", absence_names[ABSENT_UNREADABLE]);
	}
}

static void write_reading(FILE *stream, const struct reading *reading, char format);

/* A variant whose members are only numbered reads as a call, as in Some(5). */
static bool is_tuple(const struct reading *reading)
{
	const struct reading *first = reading->children;

	return reading->label && first && first->name && strcmp(first->name, "__0") == 0;
}

static const char *opening(const struct reading *reading)
{
	return is_tuple(reading) ? "(" : reading->label ? " {" : "{";
}

static const char *closing(const struct reading *reading)
{
	return is_tuple(reading) ? ")" : "}";
}

static void write_children(FILE *stream, const struct reading *reading, char format)
{
	if (reading->is_entry) {
		fputc('[', stream);
		write_reading(stream, reading->children, format);
		fputs("] = ", stream);
		write_reading(stream, reading->children->next, format);
		return;
	}
	if (!reading->children && !reading->is_cut && (reading->label || reading->is_optional)) {
		fputs(reading->label ?: "nullopt", stream);
		return;
	}
	fprintf(stream, "%s%s", reading->label ?: "", opening(reading));
	for (const struct reading *child = reading->children; child; child = child->next) {
		if (child->name && !is_tuple(reading))
			fprintf(stream, child->is_base ? "<%s> = " : "%s = ", child->name);
		write_reading(stream, child, format);
		fputs(child->next || reading->is_cut ? ", " : "", stream);
	}
	fprintf(stream, "%s%s", reading->is_cut ? "..." : "", closing(reading));
}

static void write_reading(FILE *stream, const struct reading *reading, char format)
{
	uint64_t size = reading->type->size;

	switch (reading->kind) {
	case READING_ABSENT:
		fprintf(stream, "<%s", absence_names[reading->absence]);
		if (reading->absence == ABSENT_UNREADABLE && reading->address)
			fprintf(stream, " at %#" PRIx64, reading->address);
		fputc('>', stream);
		break;
	case READING_INTEGER:
		write_integer(stream, reading, size, format);
		break;
	case READING_REAL:
		write_real(stream, reading->real, size);
		break;
	case READING_POINTER:
	case READING_FUNCTION:
		write_pointer(stream, reading, format);
		break;
	case READING_TEXT:
		write_text(stream, reading);
		break;
	case READING_ELEMENTS:
	case READING_MEMBERS:
		write_children(stream, reading, format);
	}
	if (reading->repeats)
		fprintf(stream, " <repeats %" PRIu64 " times>", reading->repeats + 1);
}

char *reading_text(const struct reading *reading, char format)
{
	char *text = NULL;
	size_t size;
	FILE *stream = memory_stream_open(&text, &size);

	write_reading(stream, reading, format);
	fclose(stream);
	return text;
}

static bool has_structure(const struct reading *reading)
{
	const struct reading *first = reading->children;

	return first && !reading->repeats && (reading->kind == READING_MEMBERS || first->children);
}

/* Prints from the name on, and leaves the line open. */
static void print_entry(struct sink *sink, const struct reading *reading, const char *name,
			const char *cast, char format, size_t indent)
{
	if (reading->is_entry) {
		SCOPED(memory_drop) char *key = reading_text(reading->children, format);
		SCOPED(memory_drop) char *bracketed = concat("[", key, "]", NULL);

		print_entry(sink, reading->children->next, bracketed, NULL, format, indent);
		return;
	}
	SCOPED(memory_drop) char *text = reading_text(reading, format);

	sink_print(sink, STYLE_PLAIN, "%*s", (int)indent, "");
	if (name) {
		sink_print(sink, STYLE_SOURCE, reading->is_base ? "<%s>" : "%s", name);
		sink_print(sink, STYLE_PLAIN, " = ");
	}
	if (cast)
		sink_print(sink, STYLE_DIM, "(%s) ", cast);
	if (!sink->is_terminal || !has_structure(reading) ||
	    sink->column + sink_text_width(text) < sink->width) {
		sink_print(sink, reading->absence ? STYLE_DIM : STYLE_PLAIN, "%s", text);
		return;
	}
	sink_line(sink, STYLE_PLAIN, "%s%s", reading->label ?: "", opening(reading));
	for (const struct reading *child = reading->children; child; child = child->next) {
		print_entry(sink, child, is_tuple(reading) ? NULL : child->name, NULL, format,
			    indent + INDENT_STEP);
		sink_line(sink, STYLE_PLAIN, "%s",
			  child->next       ? ","
			  : reading->is_cut ? ", ..."
					    : "");
	}
	sink_print(sink, STYLE_PLAIN, "%*s%s", (int)indent, "", closing(reading));
}

void reading_print(struct sink *sink, struct catalog *catalog, const struct reading *reading,
		   char format, size_t indent)
{
	bool shows_type = !format && reading->type->kind != TYPE_RECORD && !reading->text &&
			  (reading->kind == READING_POINTER || reading->kind == READING_FUNCTION);

	print_entry(sink, reading, reading->name,
		    shows_type ? type_name(catalog, reading->type) : NULL, format, indent);
	if (reading->is_shadowed)
		sink_print(sink, STYLE_DIM, "  (shadowed)");
	sink_end_line(sink);
}

void readings_print(struct sink *sink, struct catalog *catalog, const struct reading *list,
		    size_t indent)
{
	for (; list; list = list->next)
		reading_print(sink, catalog, list, 0, indent);
}
