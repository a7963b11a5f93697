/* Raw memory as numbers, strings or instructions, in the formats of gdb's x command. */
#include "analysis/values/examine.h"

#include "analysis/values/evaluate.h"

#include <ctype.h>

#define LETTERS "xzduotacfsi"
#define SIZES "bhwg"
#define STRING_LENGTH_MAX 1024

struct error *examine_format_parse(const char *text, const struct arch *arch,
				   struct examine_format *out)
{
	char *rest = (char *)text;

	*out = (struct examine_format){ .count = 1, .letter = 'x' };
	if (isdigit((unsigned char)*text))
		out->count = strtoull(text, &rest, 10);
	for (; *rest; rest++)
		if (strchr(SIZES, *rest))
			out->size = 1U << (strchr(SIZES, *rest) - SIZES);
		else if (strchr(LETTERS, *rest))
			out->letter = *rest;
		else
			return error_new(
				ERROR_USAGE,
				"/%s is not a format: give a count, one letter of %s and one of %s",
				text, LETTERS, SIZES);
	if (out->count > EXAMINE_COUNT_MAX)
		return error_new(ERROR_LIMIT, "x shows at most %d units at a time",
				 EXAMINE_COUNT_MAX);
	if (out->letter == 'a')
		out->size = arch->word_size;
	else if (out->letter == 'f')
		out->size = out->size == 4 ? 4 : 8;
	else if (out->size == 0)
		out->size = out->letter == 'c' ? 1 : 4;
	return NULL;
}

struct reading *examine_unit(struct focus *focus, const struct examine_format *format,
			     uint64_t address, uint64_t *size)
{
	const struct type *type =
		type_basic(focus->catalog, format->letter == 'f' ? TYPE_FLOAT : TYPE_INTEGER,
			   format->size, format->letter == 'd' || format->letter == 'c');

	*size = format->size;
	if (format->letter == 'a')
		type = type_pointer(focus->catalog, value_void(focus).type);
	if (format->letter != 's')
		return value_reading(focus, value_at(focus, type, address),
				     &(struct reading_limits){ 0 });
	struct reading *string = focus_allocate(focus, sizeof(*string));

	*string = (struct reading){
		.kind = READING_TEXT,
		.type = type_array(focus->catalog,
				   type_basic(focus->catalog, TYPE_CHARACTER, 1, true),
				   COUNT_UNKNOWN),
		.in_memory = true,
		.address = address,
	};
	string->absence = reading_c_string(focus, address, STRING_LENGTH_MAX, string);
	*size = string->length + !string->is_cut;
	return string;
}

struct error *examine_instructions(struct focus *focus, uint64_t address, uint64_t count,
				   struct listing *out)
{
	const struct image *image = address_space_image_at(focus->target->space, address);
	uint8_t *code = focus_allocate(focus, count * INSTRUCTION_SIZE_MAX + 1);
	size_t size =
		target_read_some(focus->target, address, code, count * INSTRUCTION_SIZE_MAX + 1);
	struct listing_request request = {
		.arch = focus->target->info.arch,
		.module = image ? image->module : NULL,
		.function = { .address = address - (image ? image->bias : 0), .size = size },
		.code = cursor_over(code, size),
		.symbols = SYMBOLS_FULL,
		.raw_jumps = true,
		.bias = image ? image->bias : 0,
	};

	if (size == 0)
		return absence_error(ABSENT_UNREADABLE, address);
	struct error *err = listing_build(&request, out);

	out->rows.count = MIN(out->rows.count, count);
	return err;
}
