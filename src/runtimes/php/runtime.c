/* PHP 8, as the command line, FPM or a server's module. Its frames are a list from one global. */
#include "base/addresses.h"
#include "runtimes/runtime.h"
#include "runtimes/scripts.h"

/* The offsets that no release has moved. */
enum {
	TABLE_BUCKETS = 16,
	MODULE_API = 4,
	FRAME_OPLINE = 0,
	FRAME_FUNCTION = 24,
	FRAME_CALL_INFO = 40,
	FRAME_PREVIOUS = 48,
	FUNCTION_NAME = 8,
	FUNCTION_CLASS = 16,
	CLASS_NAME = 8,
	STRING_TYPE = 4,
	STRING_LENGTH = 16,
	STRING_TEXT = 24,
	OPLINE_LINE = 24,
	OPLINE_SIZE = 32,
};

enum { FUNCTION_INTERNAL = 1, FUNCTION_USER = 2, FUNCTION_EVAL = 4 };
#define TYPE_MASK 15
#define TYPE_STRING 6
#define CALL_TOP 0x20000 /* the frame that a call of execute_ex began with */

static const struct layout {
	uint32_t api; /* ZEND_MODULE_API_NO */
	uint64_t current_frame, opline_count, oplines, file;
} layouts[] = {
	{ 20200930, 488, 68, 72, 144 },  /* 8.0 */
	{ 20210902, 488, 68, 72, 144 },  /* 8.1 */
	{ 20220829, 488, 80, 88, 152 },  /* 8.2 */
	{ 20230831, 488, 76, 80, 144 },  /* 8.3 */
	{ 20240924, 488, 96, 104, 168 }, /* 8.4 */
	{ 20250925, 512, 96, 104, 168 }, /* 8.5 */
};

static const struct language php_language = { .name = "php" };
static const char *const images[] = { "php", "libphp", NULL };

struct php {
	struct target *target;
	const struct image *image;
	const struct layout *layout; /* NULL until PHP has started, or if it is unknown */
	uint64_t globals;
	struct remote memory;
	struct interpreted_stack stack;
};

static enum frame_role role(const struct frame *frame, const struct location *location)
{
	if (location && location->language)
		return location->file ? FRAME_OWN : FRAME_LIBRARY;
	return script_holds_frame(frame, images) ? FRAME_MACHINERY : FRAME_UNCLAIMED;
}

static void *php_open(struct target *t)
{
	const struct image *image = script_find_image(t, images, "execute_ex");
	uint64_t globals = image_anchor(image, "executor_globals");

	if (image && (!globals || t->info.arch->word_size != 8))
		target_note_blind_spot(
			t, WARNING_UNKNOWN_RUNTIME,
			"this PHP is thread-safe or 32-bit, so only its native frames are shown");
	if (!globals || t->info.arch->word_size != 8)
		return NULL;
	return xmemdup(&(struct php){ t, image, .globals = globals, .memory.target = t },
		       sizeof(struct php), sizeof(struct php));
}

static void php_close(void *state)
{
	struct php *php = state;

	remote_forget(&php->memory);
	interpreted_release(&php->stack);
	free(php);
}

/* The first module that PHP registers is its own core, which says what it was built as. */
static void php_begin(void *state)
{
	struct php *php = state;
	struct remote *memory = &php->memory;

	if (php->layout)
		return;
	remote_forget(memory);

	uint64_t buckets =
		remote_u64(memory, image_anchor(php->image, "module_registry") + TABLE_BUCKETS);
	uint32_t api = remote_u32(memory, remote_u64(memory, buckets) + MODULE_API);

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++)
		if (layouts[i].api == api)
			php->layout = &layouts[i];
	if (!php->layout && !memory->failed)
		target_note_blind_spot(php->target, WARNING_UNKNOWN_RUNTIME,
				       "the layout of this PHP (API %u) is unknown, so only its "
				       "native frames are shown",
				       api);
	/* A live one may only be starting. */
	if (memory->failed && !target_is_live(php->target))
		target_note_blind_spot(php->target, WARNING_RUNTIME_UNREADABLE,
				       "PHP had not started, or its list of modules is damaged or "
				       "missing from the core, so only native frames are shown");
}

/* An anonymous class's name goes on, after a NUL, with its place. */
static char *read_string(struct remote *memory, uint64_t string)
{
	uint64_t length = remote_u64(memory, string + STRING_LENGTH), used = 0;

	if ((remote_u8(memory, string + STRING_TYPE) & TYPE_MASK) != TYPE_STRING ||
	    length > SCRIPT_TEXT_MAX)
		return NULL;
	while (used < length && remote_u8(memory, string + STRING_TEXT + used))
		used++;
	return used ? script_text(memory, string + STRING_TEXT, used) : NULL;
}

static char *name_function(struct remote *memory, uint64_t function)
{
	uint64_t string = remote_u64(memory, function + FUNCTION_NAME);
	uint64_t class = remote_u64(memory, function + FUNCTION_CLASS);

	if (!string)
		return xstrdup("{main}");

	SCOPED(memory_drop) char *name = read_string(memory, string);
	SCOPED(memory_drop)
	char *scope = class ? read_string(memory, remote_u64(memory, class + CLASS_NAME)) : NULL;

	if (!class || !name)
		return TAKE(name);
	return scope ? concat(scope, "::", name, NULL) : NULL;
}

/* While an exception unwinds, the opline is one of the engine's own. */
static uint32_t read_line(struct php *php, uint64_t frame, uint64_t function)
{
	struct remote *memory = &php->memory;
	uint64_t opline = remote_u64(memory, frame + FRAME_OPLINE);
	uint64_t within = opline - remote_u64(memory, function + php->layout->oplines);

	if (within % OPLINE_SIZE ||
	    within / OPLINE_SIZE >= remote_u32(memory, function + php->layout->opline_count))
		return 0;
	return remote_u32(memory, opline + OPLINE_LINE);
}

static bool add_frame(struct php *php, uint64_t frame)
{
	struct remote *memory = &php->memory;
	uint64_t function = remote_u64(memory, frame + FRAME_FUNCTION);
	uint8_t type = function ? remote_u8(memory, function) : 0;
	bool is_script = type == FUNCTION_USER || type == FUNCTION_EVAL;

	/* The engine has frames of its own, as at the foot of a fiber. */
	if (!function ||
	    (type == FUNCTION_INTERNAL && !remote_u64(memory, function + FUNCTION_NAME)))
		return true;

	SCOPED(memory_drop) char *name = name_function(memory, function);
	SCOPED(memory_drop)
	char *file = is_script
			     ? read_string(memory, remote_u64(memory, function + php->layout->file))
			     : NULL;

	if (!name || (is_script ? !file : type != FUNCTION_INTERNAL))
		return false;
	script_add_frame(&php->stack, php->target,
			 (struct location){ .function = name,
					    .file = file,
					    .line = is_script ? read_line(php, frame, function) : 0,
					    .language = &php_language });
	if (is_script && (remote_u32(memory, frame + FRAME_CALL_INFO) & CALL_TOP))
		interpreted_end_stretch(&php->stack, 0, 0);
	return true;
}

static bool read_stack(void *state)
{
	struct php *php = state;
	struct remote *memory = &php->memory;

	remote_forget(memory);

	uint64_t frame = remote_u64(memory, php->globals + php->layout->current_frame);

	struct cycle_test cycle = { 0 };

	for (; frame; frame = remote_u64(memory, frame + FRAME_PREVIOUS))
		if (cycle_test_fails(&cycle, frame) || cycle.steps > SCRIPT_DEPTH_MAX ||
		    !add_frame(php, frame))
			return false;
	return !memory->failed;
}

static void php_finish(void *state, struct walk *walk)
{
	static const struct script_reader reader = { "PHP", "execute_ex", read_stack };
	struct php *php = state;

	if (!php->layout || walk->thread->tid != php->target->info.pid ||
	    !walk->trace->frames.count)
		return;
	script_finish(&reader, php, &php->stack, walk, php->image);
}

/* A worker of FPM runs a script only for a request. */
static void explain_wait(void *state, const struct task *task, struct wait *wait)
{
	const struct php *php = state;

	if (wait->kind == WAIT_NONE || !strstr(module_file_name(php->image->module), "fpm"))
		return;
	vector_each(frame, &task->trace->frames)
		if (frame->location && frame->location->language == &php_language) {
			wait->idle = false;
			wait->amid = AMID_REQUEST;
			return;
		}
}

const struct runtime php_runtime = {
	.name = "php",
	.language = &php_language,
	.title = "PHP",
	.role = role,
	.reads_heap = true,
	.open = php_open,
	.close = php_close,
	.begin = php_begin,
	.walker = &(const struct walker){ .finish = php_finish },
	.explain_wait = explain_wait,
};
