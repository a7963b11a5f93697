/* Reading Go's function table. */
#include "symbols/names/go_table.h"

#include "symbols/store.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
/* The position, among a function's per-pc tables, of the one that numbers its inlined calls. */
#define INLINED_CALL_TABLE 2

/* Words of the runtime's moduledata, which starts with the table's address and then its names'. */
enum { MODULE_DATA_NAMES = 1, MODULE_DATA_TEXT = 22 };

/* How many look-alikes of the table, or of the pointer to it, are examined. */
#define CANDIDATES_MAX 16

struct go_table {
	uint32_t magic; /* 0 if there is no table */
	uint8_t instruction_unit;
	uint64_t function_count, text;
	struct cursor names, unit_files, files, values, functions;
};

static bool read_header(struct cursor whole, size_t word, struct go_table *out)
{
	struct cursor c = whole;
	struct cursor *parts[] = { &out->names, &out->unit_files, &out->files, &out->values,
				   &out->functions };

	out->magic = cursor_u32(&c);
	if ((out->magic != MAGIC_GO_1_18 && out->magic != MAGIC_GO_1_20) || cursor_u16(&c))
		return false;
	out->instruction_unit = cursor_u8(&c);
	c.failed |= cursor_u8(&c) != word;
	out->function_count = cursor_uint(&c, word);
	cursor_take(&c, word); /* the count of files */
	out->text = cursor_uint(&c, word);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		*parts[i] = cursor_at(whole, cursor_uint(&c, word));
	return !c.failed && out->function_count && out->function_count < out->functions.left / 8;
}

/* Some linkers leave a pointer 0 in the file, and its value only in a 64-bit relocation. */
static struct cursor relocations(const struct elf_image *image)
{
	return image_section_bytes(image, image_section(image, ".rela.dyn")
						  ?: image_section(image, ".rela"));
}

static bool next_relocation(struct cursor *c, uint64_t *place, uint64_t *value)
{
	*place = cursor_u64(c);
	cursor_u64(c);
	*value = cursor_u64(c);
	return !c->failed;
}

static uint64_t pointer_at(const struct elf_image *image, uint64_t address)
{
	struct cursor bytes = image_at(image, address);
	uint64_t stored = cursor_uint(&bytes, image->headers.word_size), place, value;

	for (struct cursor c = relocations(image); !stored && next_relocation(&c, &place, &value);)
		if (place == address)
			return value;
	return stored;
}

/* The text address, if the runtime's moduledata lies at candidate; else 0. */
static uint64_t text_from(const struct elf_image *image, uint64_t candidate, uint64_t names)
{
	size_t word = image->headers.word_size;

	if (pointer_at(image, candidate + MODULE_DATA_NAMES * word) != names)
		return 0;
	return pointer_at(image, candidate + MODULE_DATA_TEXT * word);
}

/*
 * Where Go's own code starts, which with cgo is not where .text does. Since Go 1.26 only the
 * moduledata tells, and that is found by its pointer to the table.
 */
static uint64_t find_text(const struct elf_image *image, uint64_t table, uint64_t names)
{
	size_t word = image->headers.word_size, tried = 0;
	uint64_t text = 0, place, value;

	vector_each(segment, &image->headers.segments) {
		struct cursor c = image_at(image, segment->p_vaddr);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		cursor_take(&c, -segment->p_vaddr % word);
		for (place = roundup(segment->p_vaddr, word); !text && c.left >= word;
		     place += word)
			if (cursor_uint(&c, word) == table && tried++ < CANDIDATES_MAX)
				text = text_from(image, place, names);
	}
	for (struct cursor c = relocations(image); !text && next_relocation(&c, &place, &value);)
		if (value == table && tried++ < CANDIDATES_MAX)
			text = text_from(image, place, names);
	return text;
}

/* An external linker may merge the table into a section of other data. */
static bool search_section(const struct elf_image *image, const char *name, struct go_table *out)
{
	Elf_Scn *section = image_section(image, name);
	struct cursor bytes = image_section_bytes(image, section);
	size_t word = image->headers.word_size, tried = 0;
	GElf_Shdr header;

	if (!word || !gelf_getshdr(section, &header))
		return false;
	for (uint64_t offset = 0; offset < bytes.left && tried < CANDIDATES_MAX; offset += word) {
		uint64_t address = header.sh_addr + offset;

		if (!read_header(cursor_at(bytes, offset), word, out))
			continue;
		tried++;
		/* At the start of a section of its own, it is surely the table. */
		if (offset || !out->text)
			out->text = find_text(image, address,
					      address + (bytes.left - offset - out->names.left));
		if (out->text)
			return true;
	}
	return false;
}

static const struct go_table *table_of(struct module *module)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };

	if (!module->go_table) {
		bool found = false;

		module->go_table = xcalloc(1, sizeof(*module->go_table));
		for (size_t i = 0; !found && i < ARRAY_SIZE(sections); i++)
			found = search_section(module->image, sections[i], module->go_table);
		if (!found)
			module->go_table->magic = 0;
	}
	return module->go_table->magic ? module->go_table : NULL;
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
static int32_t value_at(const struct go_table *table, uint32_t offset, uint64_t into_function)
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

static void describe(const struct go_table *table, struct cursor record, uint64_t into_text,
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

bool go_table_find(struct module *module, uint64_t address, struct go_place *out)
{
	const struct go_table *table = table_of(module);

	if (!table)
		return false;

	/* The functions are (start, offset of record) pairs in order, then the last one's end. */
	uint64_t into_text = address - table->text, low = 0, high = table->function_count;

	if (into_text < word_at(table->functions, 0) ||
	    into_text >= word_at(table->functions, 2 * high))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(word_at(table->functions, 2 * middle) <= into_text ? &low : &high) = middle;
	}
	describe(table, cursor_at(table->functions, word_at(table->functions, 2 * low + 1)),
		 into_text, out);
	return out->function && out->function[0];
}
