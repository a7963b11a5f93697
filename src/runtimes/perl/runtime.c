/* Perl 5, built with threads as distributions do. Each call is a context on one of a few stacks. */
#include "runtimes/runtime.h"
#include "runtimes/scripts.h"

#define OLDEST_VERSION 26
/* Where PL_curstackinfo may lie in an interpreter. PL_curcop and PL_curstack come just before. */
#define STACK_INFO_FIRST 160
#define STACK_INFO_LAST 320

enum {
	STACK_CONTEXTS = 8,
	STACK_PREVIOUS = 16,
	STACK_TOP = 32,
	STACK_ROOM = 36,
	CONTEXT_STATEMENT = 16,
	STATEMENT_LINE = 36,
	STATEMENT_FILE = 48,
	VALUE_FLAGS = 12,
	VALUE_ARRAY = 16,
	SUB_PACKAGE = 32,
	SUB_NAME = 56,
	SUB_FLAGS = 92,
	GLOB_NAME = 32,
	GLOB_PACKAGE = 40,
	HASH_LAST_BUCKET = 24,
	HASH_EXTRAS = 32,
	EXTRAS_NAME_COUNT = 28,
	KEY_LENGTH = 4,
	KEY_TEXT = 8,
};

enum {
	CONTEXT_TYPE = 15,
	CONTEXT_SUB = 9,
	CONTEXT_FORMAT = 10,
	CONTEXT_EVAL = 11,
	CONTEXT_FAKE = 0x80
};
enum { TYPE_GLOB = 9, TYPE_HASH = 12, TYPE_SUB = 13 };
#define SUB_IS_NAMED 0x8000 /* it holds its name itself, and has no glob */
#define HASH_HAS_EXTRAS 0x2000000

static const struct layout {
	unsigned from_version;
	uint64_t context_size, context_sub;
	bool extras_in_body;
} layouts[] = {
	{ 36, 104, 72, true },
	{ 32, 104, 72, false },
	{ OLDEST_VERSION, 96, 64, false },
};

static const struct language perl_language = { .name = "perl" };
static const char *const images[] = { "perl", "libperl", NULL };

struct perl {
	struct target *target;
	const struct image *image;
	const struct layout *layout;
	uint64_t interpreter_at; /* the address of PL_curinterp */
	struct remote memory;
	struct interpreted_stack stack;
};

static enum frame_role role(const struct frame *frame, const struct location *location)
{
	if (location && location->language)
		return !location->file || (location->file[0] == '/' &&
					   (strstr(location->file, "/share/perl") ||
					    strstr(location->file, "/perl5/") ||
					    strstr(location->file, "-gnu/perl")))
			       ? FRAME_LIBRARY
			       : FRAME_OWN;
	return script_holds_frame(frame, images) ? FRAME_MACHINERY : FRAME_UNCLAIMED;
}

static void *perl_open(struct target *t)
{
	const struct image *image = script_find_image(t, images, "Perl_runops_standard");
	struct symbol symbol;
	uint8_t version = 0;

	if (!image)
		return NULL;
	if (module_anchor(image->module, "PL_version", &symbol))
		target_read(t, symbol.address + image->bias, &version, 1);
	/* Without threads, the interpreter's fields are globals. */
	if (version < OLDEST_VERSION || image_anchor(image, "PL_curcop") ||
	    t->info.arch->word_size != 8) {
		target_note_blind_spot(
			t, WARNING_UNKNOWN_RUNTIME,
			"this Perl is older than 5.%d, 32-bit or built without threads, so only "
			"its native frames are shown",
			OLDEST_VERSION);
		return NULL;
	}

	struct perl perl = { t, image, layouts,
			     image_anchor(target_main_image(t), "PL_curinterp")
				     ?: image_anchor(image, "PL_curinterp"),
			     .memory.target = t };

	while (perl.layout->from_version > version)
		perl.layout++;
	return xmemdup(&perl, sizeof(perl), sizeof(perl));
}

static void perl_close(void *state)
{
	struct perl *perl = state;

	remote_forget(&perl->memory);
	interpreted_release(&perl->stack);
	free(perl);
}

/* The body of a value of that type, or 0. */
static uint64_t body_of(struct remote *memory, uint64_t value, uint8_t type)
{
	return value && remote_u8(memory, value + VALUE_FLAGS) == type ? remote_u64(memory, value)
								       : 0;
}

static char *read_key(struct remote *memory, uint64_t key)
{
	return key ? script_text(memory, key + KEY_TEXT, remote_u32(memory, key + KEY_LENGTH))
		   : NULL;
}

static char *name_package(struct perl *perl, uint64_t package)
{
	struct remote *memory = &perl->memory;
	uint64_t body = body_of(memory, package, TYPE_HASH);

	if (!body || !(remote_u32(memory, package + VALUE_FLAGS) & HASH_HAS_EXTRAS))
		return NULL;

	uint64_t extras =
		perl->layout->extras_in_body
			? body + HASH_EXTRAS
			: remote_u64(memory, package + VALUE_ARRAY) +
				  sizeof(uint64_t) *
					  (remote_u64(memory, body + HASH_LAST_BUCKET) + 1);
	uint64_t name = remote_u64(memory, extras);

	/* One with several names has an array of them. */
	return read_key(memory, name && remote_u32(memory, extras + EXTRAS_NAME_COUNT)
					? remote_u64(memory, name)
					: name);
}

static char *name_sub(struct perl *perl, uint64_t sub)
{
	struct remote *memory = &perl->memory;
	uint64_t body = body_of(memory, sub, TYPE_SUB);

	if (!body)
		return NULL;

	uint64_t holder = remote_u64(memory, body + SUB_NAME);
	bool is_named = remote_u32(memory, body + SUB_FLAGS) & SUB_IS_NAMED;
	uint64_t glob = is_named ? 0 : body_of(memory, holder, TYPE_GLOB);

	if (!is_named && !glob)
		return xstrdup("__ANON__");

	SCOPED(memory_drop)
	char *name = read_key(memory, glob ? remote_u64(memory, glob + GLOB_NAME) : holder);
	SCOPED(memory_drop)
	char *package = name_package(
		perl, remote_u64(memory, glob ? glob + GLOB_PACKAGE : body + SUB_PACKAGE));

	return name && package ? concat(package, "::", name, NULL) : TAKE(name);
}

static bool add_frame(struct perl *perl, const char *name, uint64_t statement)
{
	struct remote *memory = &perl->memory;
	uint64_t path = remote_u64(memory, statement + STATEMENT_FILE), length = 0;

	while (length <= SCRIPT_TEXT_MAX && remote_u8(memory, path + length))
		length++;

	SCOPED(memory_drop) char *file = script_text(memory, path, length);

	if (!name || !file)
		return false;
	script_add_frame(&perl->stack, perl->target,
			 (struct location){ .function = name,
					    .file = file,
					    .line = remote_u32(memory, statement + STATEMENT_LINE),
					    .language = &perl_language });
	return true;
}

/* Adds the calls on one stack. Each was made at the statement that the next one out is at. */
static bool add_calls(struct perl *perl, uint64_t stack, uint64_t *statement, size_t *budget)
{
	struct remote *memory = &perl->memory;
	int32_t top = (int32_t)remote_u32(memory, stack + STACK_TOP);

	if (top > (int32_t)remote_u32(memory, stack + STACK_ROOM))
		return false;
	for (; top >= 0; top--) {
		if (!--*budget || memory->failed)
			return false;

		uint64_t context = remote_u64(memory, stack + STACK_CONTEXTS) +
				   (uint64_t)top * perl->layout->context_size;
		uint8_t flags = remote_u8(memory, context), type = flags & CONTEXT_TYPE;

		if (type < CONTEXT_SUB || type > CONTEXT_EVAL ||
		    (type == CONTEXT_SUB && (flags & CONTEXT_FAKE)))
			continue;

		SCOPED(memory_drop)
		char *name =
			type == CONTEXT_SUB
				? name_sub(perl,
					   remote_u64(memory, context + perl->layout->context_sub))
				: xstrdup(type == CONTEXT_EVAL ? "(eval)" : "(format)");

		if (!add_frame(perl, name, *statement))
			return false;
		*statement = remote_u64(memory, context + CONTEXT_STATEMENT);
	}
	return true;
}

/* The field is told by what it points to, which starts with the value of the field before. */
static uint64_t find_stack_field(struct remote *memory, uint64_t interpreter)
{
	for (uint64_t at = interpreter + STACK_INFO_FIRST; at <= interpreter + STACK_INFO_LAST;
	     at += sizeof(at)) {
		uint64_t values = remote_u64(memory, at - sizeof(at)),
			 stack = remote_u64(memory, at);

		if (values && stack && stack != values && remote_u64(memory, stack) == values) {
			memory->failed = false;
			return at;
		}
	}
	return 0;
}

static bool read_stack(void *state)
{
	struct perl *perl = state;
	struct remote *memory = &perl->memory;

	remote_forget(memory);

	uint64_t interpreter = remote_u64(memory, perl->interpreter_at);
	uint64_t field = interpreter ? find_stack_field(memory, interpreter) : 0;
	uint64_t statement = remote_u64(memory, field - 2 * sizeof(field)),
		 stack = remote_u64(memory, field);

	/* A sort block or a signal's handler runs on a stack of its own, under a new evaluator. */
	for (size_t budget = SCRIPT_DEPTH_MAX; field && stack;) {
		if (!--budget || !add_calls(perl, stack, &statement, &budget))
			return false;
		stack = remote_u64(memory, stack + STACK_PREVIOUS);
		if (stack)
			interpreted_end_stretch(&perl->stack, 0, 0);
	}
	return field && add_frame(perl, "(main)", statement) && !memory->failed;
}

static bool runs_perl(const struct perl *perl, const struct trace *trace)
{
	vector_each(frame, &trace->frames)
		if (frame->module == perl->image->module)
			return true;
	return false;
}

static void perl_finish(void *state, struct walk *walk)
{
	static const struct script_reader reader = { "Perl", "Perl_runops_standard", read_stack };
	struct perl *perl = state;

	if (walk->thread->tid != perl->target->info.pid || !runs_perl(perl, walk->trace))
		return;
	script_finish(&reader, perl, &perl->stack, walk, perl->image);
}

const struct runtime perl_runtime = {
	.name = "perl",
	.language = &perl_language,
	.title = "Perl",
	.role = role,
	.reads_heap = true,
	.open = perl_open,
	.close = perl_close,
	.walker = &(const struct walker){ .finish = perl_finish },
};
