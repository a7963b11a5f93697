/* Naming functions, and turning positions in a script into lines. */
#include "runtimes/v8/function.h"

#include <ctype.h>

#define ANONYMOUS "<anonymous>"
#define FILE_URL "file://"
#define SOURCE_LENGTH_MAX (64 << 20)
#define LINES_KEPT_MAX (4 << 20)

/* What V8 doesn't export, and has not changed. */
#define SHARED_DATA 8
#define SCRIPT_LINE_OFFSET 24
#define SCRIPT_ID 64
#define DEBUG_INFO_SCRIPT 24
#define INTERPRETER_DATA_BYTECODE 8
#define SCOPE_INLINE_NAMES_MAX 75

struct known_function {
	const char *name, *file; /* interned; name is NULL if it can't be read */
	uint64_t script;
};

struct line_start {
	uint64_t position;
};

struct line_table {
	VECTOR(struct line_start) starts;
};

uint64_t v8_function_shared(struct v8_heap *heap, uint64_t function)
{
	const struct v8_constants *is = heap->is;
	uint64_t header = v8_field(heap, function, 0);

	/* Where the collector has moved an object, it has left the new address for the map. */
	if (header && !v8_is_object(header))
		function = header + 1;

	int32_t type = v8_type(heap, function);

	if (type < is->first_function || type > is->last_function)
		return 0;
	return v8_cast(heap, v8_field(heap, function, is->function_shared), is->shared_type);
}

uint64_t v8_function_script(struct v8_heap *heap, uint64_t shared)
{
	uint64_t script = v8_field(heap, shared, heap->is->shared_script);

	if (v8_cast(heap, script, heap->is->debug_info_type))
		script = v8_field(heap, script, DEBUG_INFO_SCRIPT);
	return v8_cast(heap, script, heap->is->script_type);
}

bool v8_function_owns(struct v8_heap *heap, uint64_t shared, uint64_t bytecode)
{
	uint64_t data = v8_field(heap, shared, SHARED_DATA);

	if (v8_cast(heap, data, heap->is->code_type))
		data = v8_field(heap, data, heap->is->code_data);
	return data == bytecode || v8_field(heap, data, INTERPRETER_DATA_BYTECODE) == bytecode;
}

static uint64_t scope_slot(struct v8_heap *heap, uint64_t scope, int64_t index)
{
	return v8_field(heap, scope, (1 + index) * V8_WORD);
}

/* A function that has been compiled keeps its name in its ScopeInfo, after its variables. */
static char *read_function_name(struct v8_heap *heap, uint64_t shared)
{
	const struct v8_constants *is = heap->is;
	uint64_t name = v8_field(heap, shared, is->shared_name);
	uint64_t scope = v8_cast(heap, name, is->scope_type);

	if (scope) {
		int64_t locals = v8_smi(scope_slot(heap, scope, is->scope_local_count));
		int64_t names = locals < SCOPE_INLINE_NAMES_MAX ? locals : 1;
		int64_t slot = is->scope_first_variable + names + locals;

		name = scope_slot(heap, scope, slot);
		/* For `a.b = function () {}` the parser infers a name. */
		if (v8_is_string(heap, name) && v8_string_length(heap, name) == 0)
			name = scope_slot(heap, scope, slot + 2);
	}
	if (!v8_is_string(heap, name) || v8_string_length(heap, name) == 0)
		return scope || v8_is_smi(name) || v8_is_string(heap, name) ? xstrdup(ANONYMOUS)
									    : NULL;
	return v8_read_name(heap, name);
}

/* An ES module is named by a URL. This rewrites one that names a file as that file's path. */
static void url_to_path(char *name)
{
	if (strncmp(name, FILE_URL "/", strlen(FILE_URL "/")) != 0)
		return;
	for (const char *url = name + strlen(FILE_URL); *url && *url != '?' && *url != '#';) {
		if (url[0] == '%' && isxdigit((uint8_t)url[1]) && isxdigit((uint8_t)url[2])) {
			*name++ = (char)strtol((char[]){ url[1], url[2], '\0' }, NULL, 16);
			url += 3;
		} else {
			*name++ = *url++;
		}
	}
	*name = '\0';
}

static struct location_pool *pool_of(const struct v8_functions *functions)
{
	return module_store_locations(functions->heap->memory.target->modules);
}

static struct known_function read_function(struct v8_functions *functions, uint64_t shared)
{
	struct v8_heap *heap = functions->heap;
	struct map *strings = &pool_of(functions)->strings;

	if (!v8_cast(heap, shared, heap->is->shared_type))
		return (struct known_function){ 0 };

	uint64_t script = v8_function_script(heap, shared);
	SCOPED(memory_drop) char *name = read_function_name(heap, shared);
	SCOPED(memory_drop)
	char *file = v8_read_name(heap, v8_field(heap, script, heap->is->script_name));

	if (file)
		url_to_path(file);
	return (struct known_function){ .name = map_intern(strings, name),
					.file = file && *file ? map_intern(strings, file) : NULL,
					.script = script };
}

static bool ends_line(uint16_t unit, uint16_t next)
{
	return unit == '\n' || (unit == '\r' && next != '\n') || unit == 0x2028 || unit == 0x2029;
}

/* V8 works out a script's lines only when it needs them, so they are counted in its source. */
static void read_line_table(struct v8_heap *heap, uint64_t source, uint32_t length,
			    struct line_table *table)
{
	SCOPED(memory_drop) uint16_t *units = xcalloc(length + 1, sizeof(*units));

	if (!v8_read_units(heap, source, units, length))
		return;
	vector_push(&table->starts, (struct line_start){ 0 });
	for (uint32_t i = 0; i < length; i++)
		if (ends_line(units[i], units[i + 1]))
			vector_push(&table->starts, (struct line_start){ i + 1 });
}

static void drop_line_tables(struct v8_functions *functions)
{
	map_each(struct line_table, table, &functions->line_tables)
		vector_free(&table->starts);
	map_free(&functions->line_tables);
	functions->line_count = 0;
}

static uint32_t line_at(struct v8_functions *functions, uint64_t script, int32_t position)
{
	struct v8_heap *heap = functions->heap;
	uint64_t source = v8_field(heap, script, heap->is->script_source);
	uint32_t length = v8_is_string(heap, source) ? v8_string_length(heap, source) : 0;
	/* Another script may come to lie at the same address, but not with the same id too. */
	uint64_t key[] = { source, length, v8_field(heap, script, SCRIPT_ID) };
	bool added;

	if (position < 0 || !length || (uint32_t)position > length || length > SOURCE_LENGTH_MAX)
		return 0;

	struct line_table *table =
		map_obtain(&functions->line_tables, key, sizeof(key), sizeof(*table), &added);

	if (added) {
		read_line_table(heap, source, length, table);
		functions->line_count += table->starts.count + sizeof(key);
	}

	const struct line_start *start = vector_floor(&table->starts, position, (uint64_t)position);
	int64_t first = 1 + (int64_t)v8_smi(v8_field(heap, script, SCRIPT_LINE_OFFSET));

	return start ? (uint32_t)MAX(first + (start - table->starts.items), 0) : 0;
}

const struct location *v8_functions_locate(struct v8_functions *functions, uint64_t shared,
					   int32_t position, const struct location *caller)
{
	bool added;
	struct known_function *function =
		map_obtain_u64(&functions->known, shared, sizeof(*function), &added);

	if (added)
		*function = read_function(functions, shared);
	if (!function->name)
		return NULL;
	return location_intern(
		pool_of(functions),
		(struct location){ .function = function->name,
				   .file = function->file,
				   .caller = caller,
				   .line = line_at(functions, function->script, position),
				   .language = &javascript_language });
}

void v8_functions_forget(struct v8_functions *functions)
{
	map_free(&functions->known);
	if (functions->line_count > LINES_KEPT_MAX)
		drop_line_tables(functions);
}

void v8_functions_release(struct v8_functions *functions)
{
	map_free(&functions->known);
	drop_line_tables(functions);
}
