/* Reading Go's function table. */
#include "symbols/names/go_table.h"

#include "symbols/store.h"

#define MAGIC_GO_1_18 0xfffffff0
#define MAGIC_GO_1_20 0xfffffff1
/* Positions among a function's per-pc tables, and among its data. */
enum { INLINED_CALL_TABLE = 2 };
enum { INLINED_CALL_DATA = 3, DEFER_DATA = 4 };

#define INLINE_DEPTH_MAX 256
#define NEWEST_KNOWN_RELEASE 26

/* Words of the runtime's moduledata, which starts with the table's address and then its names'. */
enum {
	MODULE_DATA_NAMES = 1,
	MODULE_DATA_TEXT = 22,
	MODULE_DATA_VARIABLES = 24,
	MODULE_DATA_POINTERS = 26,
	MODULE_DATA_VARIABLES_END = 31,
};

/* Those that have moved, from the newest release back. */
static const struct moved_words {
	unsigned since;
	uint8_t types, types_end, function_data;
} moved_words[] = { { 27, 37, 39, 43 }, { 20, 37, 38, 40 }, { 0, 35, 36, 38 } };

/* How many look-alikes of the table, or of the pointer to it, are examined. */
#define CANDIDATES_MAX 16

const struct language go_language = { "go", .is_compiled = true };

struct go_table {
	uint32_t magic; /* 0 if there is no table */
	uint8_t instruction_unit;
	int wrapper_id; /* -1 if unknown */
	uint64_t function_count, text, module_data;
	struct cursor names, unit_files, files, values, functions, function_data;
	struct go_program program;
	struct location_pool *locations;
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

static uint64_t module_word(const struct elf_image *image, uint64_t module_data, size_t index)
{
	return module_data ? pointer_at(image, module_data + index * image->headers.word_size) : 0;
}

/* The runtime's moduledata is found by its pointer to the table. 0 if there is none. */
static uint64_t find_module_data(const struct elf_image *image, uint64_t table, uint64_t names)
{
	size_t word = image->headers.word_size, tried = 0;
	uint64_t place, value;

	vector_each(segment, &image->headers.segments) {
		struct cursor c = image_at(image, segment->p_vaddr);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		cursor_take(&c, -segment->p_vaddr % word);
		for (place = roundup(segment->p_vaddr, word); c.left >= word; place += word)
			if (cursor_uint(&c, word) == table && tried++ < CANDIDATES_MAX &&
			    module_word(image, place, MODULE_DATA_NAMES) == names)
				return place;
	}
	for (struct cursor c = relocations(image); next_relocation(&c, &place, &value);)
		if (value == table && tried++ < CANDIDATES_MAX &&
		    module_word(image, place, MODULE_DATA_NAMES) == names)
			return place;
	return 0;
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
		out->module_data = find_module_data(
			image, address, address + (bytes.left - offset - out->names.left));
		/* At the start of a section of its own, it is surely the table. */
		if (offset || !out->text)
			out->text = module_word(image, out->module_data, MODULE_DATA_TEXT);
		if (out->text)
			return true;
	}
	return false;
}

/* The version follows the build information's header, as in "go1.21.5" or "devel go1.27-4f2c". */
static unsigned read_release(struct cursor build_info, uint32_t magic)
{
	enum { HEADER_SIZE = 32 };
	struct cursor c = cursor_at(build_info, HEADER_SIZE);
	char version[32] = "";
	uint64_t length = cursor_varint(&c);

	c = cursor_slice(&c, length);
	if (!c.failed)
		memcpy(version, c.at, MIN(c.left, sizeof(version) - 1));

	const char *number = strstr(version, "go1.");

	if (number)
		return (unsigned)strtoul(number + strlen("go1."), NULL, 10);
	return magic == MAGIC_GO_1_18 ? 18 : NEWEST_KNOWN_RELEASE;
}

static void read_program(const struct elf_image *image, struct cursor build_info,
			 struct go_table *table)
{
	struct go_program *program = &table->program;
	const struct moved_words *moved = moved_words;
	uint64_t at = table->module_data;
	struct go_function wrapper;

	program->release = read_release(build_info, table->magic);
	while (moved->since > program->release)
		moved++;
	program->data = module_word(image, at, MODULE_DATA_VARIABLES);
	program->end = module_word(image, at, MODULE_DATA_VARIABLES_END);
	for (size_t i = 0; i < 4; i++)
		program->pointers[i / 2][i % 2] = module_word(image, at, MODULE_DATA_POINTERS + i);
	program->types = module_word(image, at, moved->types);
	program->types_end = module_word(image, at, moved->types_end);
	if (at)
		table->function_data =
			image_at(image, module_word(image, at, moved->function_data));
	/* The number differs by release, and every program has this function that bears it. */
	table->wrapper_id =
		go_function_named(table, "runtime.deferreturn", &wrapper) ? wrapper.id : -1;
}

static void read_table(struct module *module, struct go_table *table)
{
	static const char *const sections[] = { ".gopclntab", ".data.rel.ro.gopclntab",
						".data.rel.ro" };
	const struct elf_image *image = module->image;
	Elf_Scn *build_info = image ? image_section(image, ".go.buildinfo") : NULL;

	table->locations = &module->store->locations;
	for (size_t i = 0; build_info && i < ARRAY_SIZE(sections); i++)
		if (search_section(image, sections[i], table)) {
			read_program(image, image_section_bytes(image, build_info), table);
			return;
		}
	table->magic = 0;
}

const struct go_table *go_table_of(struct module *module)
{
	if (!module->go_table) {
		module->go_table = xcalloc(1, sizeof(*module->go_table));
		read_table(module, module->go_table);
	}
	return module->go_table->magic ? module->go_table : NULL;
}

const struct go_program *go_program(const struct go_table *table)
{
	return &table->program;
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

/* The functions are (start, offset of record) pairs in order, then the last one's end. */
static bool read_function(const struct go_table *table, uint64_t index, struct go_function *out)
{
	struct cursor record =
		cursor_at(table->functions, word_at(table->functions, 2 * index + 1));

	out->start = table->text + cursor_u32(&record);
	out->end = table->text + word_at(table->functions, 2 * index + 2);
	out->name = string_at(table->names, cursor_u32(&record));
	cursor_take(&record, 2 * 4); /* argument size, deferreturn */
	out->sizes = cursor_u32(&record);
	out->files = cursor_u32(&record);
	out->lines = cursor_u32(&record);
	out->table_count = cursor_u32(&record);
	out->first_file = cursor_u32(&record);
	cursor_take(&record, table->magic == MAGIC_GO_1_20 ? 4 : 0); /* its first line */
	out->id = cursor_u8(&record);
	out->flags = cursor_u8(&record);
	cursor_u8(&record);
	out->data_count = cursor_u8(&record);
	out->is_wrapper = out->id == table->wrapper_id;
	out->offsets = record;
	return !record.failed && out->name && out->name[0];
}

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *out)
{
	uint64_t into_text = address - table->text, low = 0, high = table->function_count;

	if (into_text < word_at(table->functions, 0) ||
	    into_text >= word_at(table->functions, 2 * high))
		return false;
	while (high - low > 1) {
		uint64_t middle = low + (high - low) / 2;

		*(word_at(table->functions, 2 * middle) <= into_text ? &low : &high) = middle;
	}
	/* A function of C that Go's own linker took in is listed, but has no tables. */
	return read_function(table, low, out) && out->sizes;
}

bool go_function_named(const struct go_table *table, const char *name, struct go_function *out)
{
	for (uint64_t index = 0; index < table->function_count; index++)
		if (read_function(table, index, out) && strcmp(out->name, name) == 0)
			return true;
	return false;
}

int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t address)
{
	return value_at(table, function->sizes, address - function->start);
}

static struct cursor data_of(const struct go_table *table, const struct go_function *function,
			     unsigned position)
{
	if (position >= function->data_count)
		return (struct cursor){ .failed = true };
	/* An offset of all ones stands for none, and lies past any end. */
	return cursor_at(table->function_data,
			 word_at(function->offsets, (uint64_t)function->table_count + position));
}

struct cursor go_defer_data(const struct go_table *table, const struct go_function *function)
{
	return data_of(table, function, DEFER_DATA);
}

/* As Go prints it: "Map[...]", whatever the types of a generic function are. */
static const struct location *intern_call(const struct go_table *table, struct location call)
{
	const char *open = strchr(call.function, '['), *close = strrchr(call.function, ']');
	SCOPED(memory_drop) char *brief = NULL;

	if (open && close > open)
		call.function = brief =
			xasprintf("%.*s[...%s", (int)(open - call.function), call.function, close);
	call.language = &go_language;
	return location_intern(table->locations, call);
}

/* Gives the name of the call that was inlined at *into, and moves that to where it was called. */
static bool leave_inlined_call(const struct go_table *table, const struct go_function *function,
			       uint64_t *into, struct location *call)
{
	bool is_old = table->magic == MAGIC_GO_1_18;
	int32_t index =
		function->table_count > INLINED_CALL_TABLE
			? value_at(table, word_at(function->offsets, INLINED_CALL_TABLE), *into)
			: -1;

	if (index < 0)
		return false;

	struct cursor entry = cursor_at(data_of(table, function, INLINED_CALL_DATA),
					(uint64_t)index * (is_old ? 20 : 16));
	struct cursor id = cursor_at(entry, is_old ? 2 : 0);

	cursor_take(&entry, is_old ? 12 : 4);
	call->function = string_at(table->names, cursor_u32(&entry));
	call->generated = cursor_u8(&id) == table->wrapper_id;
	*into = cursor_u32(&entry);
	if (!entry.failed && call->function)
		return true;
	/* The line is that of a function which can't be named. */
	call->file = NULL;
	call->line = 0;
	return false;
}

static const struct location *describe(const struct go_table *table,
				       const struct go_function *function, uint64_t into,
				       unsigned depth)
{
	int32_t file = value_at(table, function->files, into);
	int32_t line = value_at(table, function->lines, into);
	struct location call = { 0 };

	if (file >= 0 && line > 0) {
		call.file = string_at(table->files, word_at(table->unit_files,
							    function->first_file + (uint64_t)file));
		call.line = (uint32_t)line;
	}
	if (depth < INLINE_DEPTH_MAX && leave_inlined_call(table, function, &into, &call)) {
		call.caller = describe(table, function, into, depth + 1);
	} else {
		call.function = function->name;
		call.generated = function->is_wrapper;
	}
	return intern_call(table, call);
}

const struct location *go_locate(const struct go_table *table, uint64_t address,
				 enum symbol_level level)
{
	struct go_function function;

	if (!go_function_at(table, address, &function))
		return NULL;
	if (level == SYMBOLS_FULL)
		return describe(table, &function, address - function.start, 0);
	return intern_call(table, (struct location){ .function = function.name,
						     .generated = function.is_wrapper });
}
