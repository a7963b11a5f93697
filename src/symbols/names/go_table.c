/* Reading Go's function table. */
#include "symbols/names/go_table.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
/* The position, among a function's per-pc tables, of the one that numbers its inlined calls. */
#define INLINED_CALL_TABLE 2

struct table {
	uint32_t magic;
	uint8_t instruction_unit;
	uint64_t function_count, text;
	struct cursor names, unit_files, files, values, functions;
};

static bool read_table(const struct elf_image *image, struct table *out)
{
	Elf_Scn *section = image_section(image, ".gopclntab")
				   ?: image_section(image, ".data.rel.ro.gopclntab");
	struct cursor whole = image_section_bytes(image, section), c = whole;
	struct cursor *parts[] = { &out->names, &out->unit_files, &out->files, &out->values,
				   &out->functions };
	GElf_Shdr text;

	out->magic = cursor_u32(&c);
	cursor_u16(&c);
	out->instruction_unit = cursor_u8(&c);
	size_t word = cursor_u8(&c);
	out->function_count = cursor_uint(&c, word);
	cursor_take(&c, word); /* the count of files */
	out->text = cursor_uint(&c, word);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = cursor_at(whole, cursor_uint(&c, word));
	/* A position-independent program may leave that address for the loader to fill in. */
	if (!c.failed && !out->text && gelf_getshdr(image_section(image, ".text"), &text))
		out->text = text.sh_addr;
	return !c.failed && (out->magic == MAGIC_GO_1_18 || out->magic == MAGIC_GO_1_20) &&
	       out->function_count < out->functions.left / 8;
}

static uint32_t word_at(struct cursor c, uint64_t index)
{
	c = cursor_at(c, 4 * index);
	return cursor_u32(&c);
}

static const char *string_at(struct cursor c, uint64_t offset)
{
	c = cursor_at(c, offset);
	return cursor_string(&c);
}

/* A per-pc table is a list of (change of value, length of code) pairs. -1 if it has no value. */
static int32_t value_at(const struct table *table, uint32_t offset, uint64_t into_function)
{
	struct cursor c = cursor_at(table->values, offset);
	uint32_t value = UINT32_MAX;

	for (uint64_t end = 0; offset && c.left;) {
		uint32_t zigzag = (uint32_t)cursor_varint(&c);

		if (!zigzag && end)
			break;
		value += (zigzag >> 1) ^ -(zigzag & 1);
		end += cursor_varint(&c) * table->instruction_unit;
		if (into_function < end)
			return (int32_t)value;
	}
	return -1;
}

static void describe(const struct table *table, struct cursor record, uint64_t into_text,
		     struct go_place *out)
{
	uint64_t into = into_text - cursor_u32(&record);

	*out = (struct go_place){ .function = string_at(table->names, cursor_u32(&record)) };
	cursor_take(&record, 3 * 4); /* argument size, deferreturn, frame sizes */
	int32_t file = value_at(table, cursor_u32(&record), into);
	int32_t line = value_at(table, cursor_u32(&record), into);
	uint32_t table_count = cursor_u32(&record);
	uint64_t first_file = cursor_u32(&record);
	cursor_take(&record, table->magic == MAGIC_GO_1_20 ? 8 : 4); /* first line; flags */

	bool is_inlined = table_count > INLINED_CALL_TABLE &&
			  value_at(table, word_at(record, INLINED_CALL_TABLE), into) >= 0;

	if (record.failed || is_inlined || file < 0 || line <= 0)
		return;
	out->file =
		string_at(table->files, word_at(table->unit_files, first_file + (uint64_t)file));
	out->line = (uint32_t)line;
}

bool go_table_find(const struct elf_image *image, uint64_t address, struct go_place *out)
{
	struct table table;

	if (!read_table(image, &table))
		return false;

	/* The functions are (start, offset of record) pairs in order, then the last one's end. */
	uint64_t into_text = address - table.text, low = 0, high = table.function_count;

	if (into_text < word_at(table.functions, 0) ||
	    into_text >= word_at(table.functions, 2 * high))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(word_at(table.functions, 2 * middle) <= into_text ? &low : &high) = middle;
	}
	describe(&table, cursor_at(table.functions, word_at(table.functions, 2 * low + 1)),
		 into_text, out);
	return out->function && out->function[0];
}
