/* Learning the runtime's structures from reflection data, and finding its lists. */
#include "runtimes/go/code.h"

/* A type's descriptor, and a structure's, in a 64-bit program. */
enum { TYPE_FLAGS = 20, TYPE_KIND = 23, TYPE_NAME = 40, STRUCT_FIELDS = 56, STRUCT_SIZE = 80 };
enum { KIND_MASK = 0x1f, KIND_STRUCT = 25, NAME_HAS_EXTRA_STAR = 2, FIELD_SIZE = 24 };

#define PREFIX "*runtime."
#define FIELDS_MAX 256
#define STRUCT_BYTES_MAX 65536
#define THREADS_MAX 100000

#define FIELD_ROW(structure, field, optional) \
	{ #structure, #field, offsetof(struct go_layout, structure##_##field), optional },

static const struct field_row {
	const char *structure, *name;
	size_t member;
	bool is_optional;
} field_rows[] = { GO_FIELDS(FIELD_ROW) };

static struct go_field *member_for(struct go *go, const struct field_row *row)
{
	return (struct go_field *)((char *)&go->layout + row->member);
}

/* A name is a byte of flags, a length and the text. */
static struct cursor name_in(struct cursor c)
{
	cursor_u8(&c);

	uint64_t length = cursor_varint(&c);

	return cursor_slice(&c, length);
}

static bool is_named(struct cursor name, const char *text)
{
	return name.left && name.left == strlen(text) && memcmp(name.at, text, name.left) == 0;
}

const char *go_type_name(struct go *go, uint64_t type)
{
	enum { LENGTH_MAX = 80 };
	struct cursor descriptor = module_bytes(go->module, type - go->bias);
	struct cursor flags = cursor_at(descriptor, TYPE_FLAGS);
	struct cursor offset = cursor_at(descriptor, TYPE_NAME);
	struct cursor name = name_in(
		module_bytes(go->module, go_program(go->table)->types + cursor_u32(&offset)));

	cursor_take(&name, cursor_u8(&flags) & NAME_HAS_EXTRA_STAR ? 1 : 0);
	if (name.failed || offset.failed)
		return NULL;

	SCOPED(memory_drop)
	char *text = xstrndup((const char *)name.at, MIN(name.left, LENGTH_MAX));

	return map_intern(go_strings(go), text);
}

/* Pointers are read from the target, where the loader has filled them in. */
static void read_field(struct go *go, const struct field_row *row, uint64_t type)
{
	uint64_t whole = go_word(go, type), fields = go_word(go, type + STRUCT_FIELDS);
	uint64_t count = MIN(go_word(go, type + STRUCT_FIELDS + 8), FIELDS_MAX);

	for (uint64_t field = fields; field < fields + count * FIELD_SIZE; field += FIELD_SIZE) {
		if (!is_named(name_in(module_bytes(go->module, go_word(go, field) - go->bias)),
			      row->name))
			continue;

		/* Go 1.18 keeps a flag in the lowest bit. */
		uint64_t offset = go_word(go, field + 16) >> (go_program(go->table)->release < 19);
		struct cursor descriptor =
			module_bytes(go->module, go_word(go, field + 8) - go->bias);
		uint64_t size = cursor_u64(&descriptor);

		if (whole <= STRUCT_BYTES_MAX && size && size <= whole && offset <= whole - size)
			*member_for(go, row) = (struct go_field){ true, (uint32_t)offset,
								  (uint32_t)size, (uint32_t)whole };
	}
}

/* No list leads to the runtime's own types, so every place where one could lie is tried. */
static void read_fields(struct go *go)
{
	const struct go_program *program = go_program(go->table);
	struct cursor types = module_bytes(go->module, program->types);
	size_t size = MIN(types.left, program->types_end - program->types);
	size_t missing = ARRAY_SIZE(field_rows);

	for (size_t at = 0; at + STRUCT_SIZE <= size && missing; at += 8) {
		if ((types.at[at + TYPE_KIND] & KIND_MASK) != KIND_STRUCT)
			continue;

		struct cursor offset = cursor_at(types, at + TYPE_NAME);
		struct cursor name = name_in(cursor_at(types, cursor_u32(&offset)));

		if (!is_named(cursor_slice(&name, strlen(PREFIX)), PREFIX))
			continue;
		for (const struct field_row *row = field_rows;
		     row < field_rows + ARRAY_SIZE(field_rows); row++) {
			if (member_for(go, row)->is_known || !is_named(name, row->structure))
				continue;
			read_field(go, row, go->bias + program->types + at);
			missing -= member_for(go, row)->is_known;
		}
	}
}

/* An m and its g0 point to each other. */
static bool leads_to_thread(struct go *go, uint64_t variable)
{
	uint64_t m = go_word(go, variable);

	return m &&
	       go_word(go, go_word(go, m + go->layout.m_g0.offset) + go->layout.g_m.offset) == m;
}

/* A slice, whose first element is a g with a stack or one that has given it back. */
static bool leads_to_goroutines(struct go *go, uint64_t variable)
{
	uint64_t array = go_word(go, variable), count = go_word(go, variable + 8);
	uint64_t capacity = go_word(go, variable + 16), g = go_word(go, array);

	return g && count && count <= capacity && capacity <= UINT32_MAX &&
	       go_word(go, g + go->layout.g_goid.offset) &&
	       go_site_at(go, go_word(go, g + go->layout.g_startpc.offset));
}

/* A stripped program names no variable, but a function that uses it has its address. */
static uint64_t find_variable(struct go *go, const char *user,
			      bool (*fits)(struct go *go, uint64_t variable))
{
	SCOPED(vector_drop) struct addresses variables = { 0 };
	struct go_function function;

	if (go_function_named(go->table, user, &function))
		go_code_variables(go, &function, &variables);
	vector_each(variable, &variables)
		if (fits(go, *variable))
			return *variable;
	return 0;
}

static const char *read_structures(struct go *go)
{
	if (!go->table)
		return "it is older than Go 1.18, or its function table is damaged";
	if (go->arch->word_size != 8)
		return "it is a 32-bit program";
	if (go->target->info.kind == TARGET_SAMPLE)
		return "a sample holds no heap";
	read_fields(go);
	for (size_t i = 0; i < ARRAY_SIZE(field_rows); i++)
		if (!field_rows[i].is_optional && !member_for(go, &field_rows[i])->is_known)
			return "the runtime's structures are not as in Go 1.18 to 1.26";
	return NULL;
}

bool go_read_layout(struct go *go)
{
	static const char no_lists[] = "the runtime's lists are not in the memory that can be read";

	if (!go->tried_layout)
		go->lacking = read_structures(go) ?: no_lists;
	go->tried_layout = true;
	/* A program that is only starting has none yet. */
	if (go->lacking == no_lists) {
		go->all_threads = find_variable(go, "runtime.mcommoninit", leads_to_thread);
		go->all_goroutines = find_variable(go, "runtime.allgadd", leads_to_goroutines);
		if (go->all_threads && go->all_goroutines)
			go->lacking = NULL;
	}
	return !go->lacking;
}

pid_t go_thread_id(struct go *go, uint64_t m)
{
	pid_t inner_id = m ? (pid_t)go_word(go, m + go->layout.m_procid.offset) : 0;

	return inner_id > 0 ? target_own_id(go->target, inner_id) : 0;
}

uint64_t go_find_thread(struct go *go, pid_t tid)
{
	const uint64_t *known = map_find_u64(&go->threads, (uint64_t)tid);

	if (known && go_thread_id(go, *known) == tid)
		return *known;
	if (!go_read_layout(go))
		return 0;
	map_free(&go->threads);

	uint64_t m = go_word(go, go->all_threads);

	for (size_t i = 0; m && i < THREADS_MAX; i++) {
		uint64_t *entry = map_obtain_u64(&go->threads, (uint64_t)go_thread_id(go, m),
						 sizeof(*entry), NULL);

		/* An m that C's threads borrow keeps the id of the last, so one at work wins. */
		if (!*entry || go_word(go, m + go->layout.m_curg.offset))
			*entry = m;
		m = go_word(go, m + go->layout.m_alllink.offset);
	}
	known = map_find_u64(&go->threads, (uint64_t)tid);
	return known ? *known : 0;
}
