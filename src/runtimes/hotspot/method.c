/* Reading a Method's names and its table of lines. */
#include "runtimes/hotspot/method.h"

#include "runtimes/hotspot/text.h"

#define ACCESS_NATIVE 0x100
#define BODY_HAS_LINES 0x1
#define BODY_IS_HIDDEN 0x1000 /* since JDK 21; before, it was the Method's flag */
#define METHOD_IS_HIDDEN 0x8

#define LINE_ENTRIES_MAX 65536
#define LINE_ESCAPE 0xff

static void read_method(struct jvm *jvm, uint64_t address, struct method *out)
{
	uint64_t body = jvm_field(jvm, address, method_body);
	uint64_t pool = jvm_field(jvm, body, body_pool);
	const char *name = text_of_constant(jvm, pool, jvm_field(jvm, body, body_name));
	const char *full_name = text_of_class_member(jvm, jvm_field(jvm, pool, pool_class), name);

	if (!full_name)
		return;
	uint64_t flags = jvm_field(jvm, body, body_flags);
	uint64_t file =
		jvm_field(jvm, pool, pool_source_file)
			?: jvm_field(jvm, jvm_field(jvm, pool, pool_class), class_source_file);

	*out = (struct method){
		.address = address,
		.name = full_name,
		.file = text_of_constant(jvm, pool, file),
		.bytecode = body + jvm->layout.body_size,
		.bytecode_size = (uint32_t)jvm_field(jvm, body, body_code_size),
		.is_native = jvm_field(jvm, address, method_access) & ACCESS_NATIVE,
		.is_hidden = jvm->layout.jdk >= 21
				     ? flags & BODY_IS_HIDDEN
				     : jvm_field(jvm, address, method_flags) & METHOD_IS_HIDDEN,
		.has_lines = flags & BODY_HAS_LINES,
	};
}

const struct method *method_at(struct jvm *jvm, uint64_t address)
{
	bool added;
	struct method *method = map_obtain_u64(&jvm->methods, address, sizeof(*method), &added);

	if (added && address && address % WORD == 0)
		read_method(jvm, address, method);
	return method->name ? method : NULL;
}

/* The table follows the bytecode, as steps in index and line. It need not be in order. */
static uint32_t find_line(struct jvm *jvm, const struct method *method, uint32_t bci)
{
	uint64_t at = method->bytecode + method->bytecode_size;
	uint32_t start = 0, line = 0, best_start = 0, best_line = 0;

	for (int i = 0; i < LINE_ENTRIES_MAX; i++) {
		uint8_t step = remote_u8(&jvm->remote, at++);

		if (step == 0)
			return best_line;
		start += step == LINE_ESCAPE ? (uint32_t)jvm_next_int(jvm, &at) : step >> 3u;
		line += step == LINE_ESCAPE ? (uint32_t)jvm_next_int(jvm, &at) : step & 7u;
		if (start == bci)
			return line;
		if (start < bci && start >= best_start) {
			best_start = start;
			best_line = line;
		}
	}
	return 0;
}

const struct location *method_locate(struct jvm *jvm, const struct method *method, int32_t bci,
				     const struct location *caller)
{
	const uint64_t key[] = { method->address, (uint64_t)bci, (uintptr_t)caller };
	const struct location **known =
		map_obtain(&jvm->method_lines, key, sizeof(key), sizeof(*known), NULL);

	if (*known)
		return *known;
	struct location location = {
		.function = method->name,
		.file = method->file,
		.caller = caller,
		.language = &java_language,
		.generated = method->is_hidden,
	};

	/* Index -1 is the entry of a synchronized method, which counts as its first line. */
	if (method->has_lines && bci != BCI_NONE)
		location.line = find_line(jvm, method, (uint32_t)MAX(bci, 0));
	*known = location_intern(jvm->locations, location);
	return *known;
}
