/* CPython's layouts: constants up to 3.12, and the runtime's own table from 3.13 on. */
#include "runtimes/python/layout.h"

#define DEBUG_COOKIE "xdebugpy"
#define DEBUG_FREE_THREADED_SLOT 2
#define DEBUG_SLOTS 128
#define OFFSET_MAX (1 << 20)

/* What a free-threaded build adds to each object. */
#define FREE_THREADED_HEADER 16

static const struct python_offsets offsets_3_8 = {
	.runtime_interpreters = 32,
	.runtime_gil = 1152,
	.collector_lists = 368,
	.collector_permanent = 448,
	.interpreter_next = 0,
	.interpreter_threads = 8,
	.interpreter_modules = 56,
	.thread_next = 8,
	.thread_frame = 24,
	.thread_pthread = 176,
	.frame_previous = 24,
	.frame_code = 32,
	.frame_globals = 48,
	.frame_stack_top = 72,
	.frame_instruction = 104,
	.frame_block_count = 112,
	.frame_blocks = 120,
	.frame_locals = 360,
	.object_type = 8,
	.object_size = 16,
	.code_arguments = 16,
	.code_flags = 36,
	.code_stack_size = 32,
	.code_first_line = 40,
	.code_bytecode = 48,
	.code_names = 64,
	.code_local_names = 72,
	.code_free_names = 80,
	.code_cell_names = 88,
	.code_file = 104,
	.code_name = 112,
	.code_lines = 120,
	.function_code = 16,
	.function_name = 104,
	.generator_frame = 16,
	.future_state = 72,
	.bytes_data = 32,
	.tuple_items = 24,
	.string_state = 32,
	.string_length = 16,
	.string_ascii_data = 48,
	.string_compact_data = 72,
};

static struct python_offsets offsets_3_9(void)
{
	struct python_offsets at = offsets_3_8;

	at.runtime_gil = 352;
	at.collector_lists = 640;
	at.collector_permanent = 720;
	at.interpreter_modules = 856;
	at.future_state = 80;
	return at;
}

static struct python_offsets offsets_3_10(void)
{
	struct python_offsets at = offsets_3_9();

	at.frame_stack_top = 80;
	at.frame_instruction = 96;
	at.frame_block_count = 104;
	at.frame_blocks = 112;
	at.frame_locals = 352;
	at.function_code = 48;
	at.function_name = 40;
	at.future_state = 88;
	return at;
}

static const struct python_offsets offsets_3_11 = {
	.runtime_gil = 360,
	.collector_lists = 672,
	.collector_permanent = 752,
	.interpreter_modules = 888,
	.frame_globals = 8,
	.frame_stack_top = 64,
	.frame_locals = 72,
	.code_names = 32,
	.code_handlers = 40,
	.code_flags = 48,
	.code_arguments = 56,
	.code_stack_size = 68,
	.code_local_names = 96,
	.generator_frame = 80,
	.generator_state = 75,
	.future_state = 88,
	.tuple_items = 24,
	.type_keys = 872,
	.runtime_interpreters = 40,
	.interpreter_next = 0,
	.interpreter_threads = 16,
	.thread_next = 8,
	.thread_frame = 56,
	.thread_pthread = 152,
	.thread_tid = 160,
	.frame_previous = 48,
	.frame_code = 32,
	.frame_instruction = 56,
	.frame_owner = 69,
	.object_type = 8,
	.object_size = 16,
	.code_file = 112,
	.code_name = 128,
	.code_lines = 136,
	.code_first_line = 72,
	.code_instructions = 184,
	.bytes_data = 32,
	.string_state = 32,
	.string_length = 16,
	.string_ascii_data = 48,
	.string_compact_data = 72,
	.cframe_frame = 8,
	.cframe_previous = 16,
	.frame_is_entry = 68,
};

static struct python_offsets offsets_3_12(void)
{
	struct python_offsets at = offsets_3_11;

	at.runtime_gil = 0;
	at.interpreter_gil = 384;
	at.collector_lists = 136;
	at.collector_permanent = 216;
	at.interpreter_modules = 944;
	at.frame_globals = 24;
	at.code_arguments = 52;
	at.code_stack_size = 64;
	at.generator_frame = 72;
	at.generator_state = 67;
	at.type_keys = 880;
	at.interpreter_threads = 72;
	at.thread_pthread = 136;
	at.thread_tid = 144;
	at.frame_previous = 8;
	at.frame_code = 0;
	at.frame_owner = 70;
	at.code_first_line = 68;
	at.code_instructions = 192;
	at.string_ascii_data = 40;
	at.string_compact_data = 56;
	at.cframe_frame = 0;
	at.cframe_previous = 8;
	at.frame_is_entry = 0;
	return at;
}

/*
 * _Py_DebugOffsets is an array of words in sections, one per structure, each starting with the
 * structure's size. A minor version moves the sections: these are the slots where they start.
 */
struct debug_sections {
	unsigned minor;
	uint8_t runtime, interpreter, thread, frame, code, object, tuple, bytes, string;
	uint8_t thread_ids, collector; /* within their sections, which have grown in the middle */
	/* Byte offsets that the table lacks. The first two count from the collector's state. */
	uint16_t collector_lists, collector_permanent, type_keys, future_state;
};

static const struct debug_sections debug_sections[] = {
	{ 13, 3, 6, 19, 28, 34, 44, 50, 64, 67, 5, 4, 24, 104, 880, 96 },
	{ 14, 3, 6, 22, 31, 39, 50, 56, 74, 77, 5, 5, 24, 96, 880, 104 },
	{ 15, 3, 6, 22, 39, 47, 58, 68, 86, 89, 8, 5, 8, 80, 888, 104 },
};

/* WITH_CLEANUP_START in 3.8, and then WITH_EXCEPT_START. */
static const uint8_t with_opcodes[] = {
	[8] = 81, [9] = 49, [10] = 49, [11] = 49, [12] = 49, [13] = 44, [14] = 43, [15] = 41
};

/* The fields that the table leaves out lie where they did in 3.12, behind the object's header. */
static void add_unlisted_offsets(const struct debug_sections *sections, uint64_t collector,
				 struct python_layout *layout)
{
	const struct python_offsets before = offsets_3_12();
	struct python_offsets *at = &layout->at;
	uint64_t shift = layout->is_free_threaded ? FREE_THREADED_HEADER : 0;

	at->frame_globals = before.frame_globals;
	at->frame_stack_top = before.frame_stack_top;
	at->code_flags = before.code_flags + shift;
	at->code_arguments = before.code_arguments + shift;
	at->code_names = before.code_names + shift;
	at->code_handlers = before.code_handlers + shift;
	at->code_stack_size = before.code_stack_size + shift;
	at->generator_frame = before.generator_frame + shift;
	at->generator_state = before.generator_state + shift;
	at->type_keys = sections->type_keys + shift;
	at->future_state = sections->future_state + shift;
	if (!layout->is_free_threaded) {
		at->collector_lists = collector + sections->collector_lists;
		at->collector_permanent = collector + sections->collector_permanent;
	}
}

static bool read_debug_offsets(struct target *t, const struct debug_sections *sections,
			       struct python_layout *layout)
{
	uint64_t slots[DEBUG_SLOTS];

	if (!target_read(t, layout->runtime, slots, sizeof(slots)) ||
	    memcmp(slots, DEBUG_COOKIE, sizeof(slots[0])) != 0)
		return false;
	for (size_t i = sections->runtime; i <= sections->string + 3U; i++)
		if (slots[i] > OFFSET_MAX)
			return false;

	const uint64_t *thread = slots + sections->thread, *frame = slots + sections->frame;
	const uint64_t *code = slots + sections->code, *string = slots + sections->string;
	const uint64_t *collector = slots + sections->interpreter + sections->collector;

	layout->at = (struct python_offsets){
		.runtime_interpreters = slots[sections->runtime + 2],
		.interpreter_next = slots[sections->interpreter + 2],
		.interpreter_threads = slots[sections->interpreter + 3],
		.interpreter_modules = collector[1],
		.interpreter_gil = collector[4],
		.thread_next = thread[2],
		.thread_frame = thread[4],
		.thread_pthread = thread[sections->thread_ids],
		.thread_tid = thread[sections->thread_ids + 1],
		.frame_previous = frame[1],
		.frame_code = frame[2],
		.frame_instruction = frame[3],
		.frame_locals = frame[4],
		.frame_owner = frame[5],
		.object_type = slots[sections->object + 1],
		.object_size = slots[sections->bytes + 1],
		.code_file = code[1],
		.code_name = code[3],
		.code_lines = code[4],
		.code_first_line = code[5],
		.code_local_names = code[7],
		.code_instructions = code[9],
		.tuple_items = slots[sections->tuple + 1],
		.bytes_data = slots[sections->bytes + 2],
		.string_state = string[1],
		.string_length = string[2],
		.string_ascii_data = string[3],
		/* After the ASCII header come the length and address of a UTF-8 copy. */
		.string_compact_data = string[3] + 2 * sizeof(uint64_t),
	};
	layout->is_free_threaded = slots[DEBUG_FREE_THREADED_SLOT];
	add_unlisted_offsets(sections, collector[0], layout);
	if (layout->is_free_threaded && sections->minor >= 14) {
		layout->at.frame_copy_index = frame[7];
		layout->at.code_copies = code[10];
		layout->string_kind_shift = 8;
	}
	return true;
}

static bool choose_offsets(struct target *t, unsigned minor, struct python_layout *layout)
{
	layout->string_kind_shift = 2;
	if (minor >= 8 && minor <= 10) {
		layout->at = minor == 8 ? offsets_3_8 : minor == 9 ? offsets_3_9() : offsets_3_10();
		return true;
	}
	if (minor == 11 || minor == 12) {
		layout->has_cframes = true;
		layout->at = minor == 11 ? offsets_3_11 : offsets_3_12();
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(debug_sections); i++)
		if (debug_sections[i].minor == minor)
			return read_debug_offsets(t, &debug_sections[i], layout);
	return false;
}

/* The executable comes first, since a copy relocation moves a library's variable into it. */
static uint64_t find_variable(struct target *t, const char *name)
{
	uint64_t address = image_anchor(target_main_image(t), name);
	const struct image *image;

	for (size_t position = 0;
	     !address && (image = address_space_next_image(t->space, "libpython", &position));)
		address = image_anchor(image, name);
	return address;
}

/* As Py_Version has it. Before 3.11 there is none, but each release exports some new function. */
static uint64_t find_version(struct target *t)
{
	static const char *const novelties[] = { "PyIter_Send", "PyCMethod_New",
						 "PyCode_NewWithPosOnlyArgs" };
	uint64_t version;

	if (target_read_uint(t, find_variable(t, "Py_Version"), 4, &version))
		return version;
	for (size_t i = 0; i < ARRAY_SIZE(novelties); i++)
		if (find_variable(t, novelties[i]))
			return 3 << 24 | (10 - i) << 16;
	return 0;
}

static bool find_evaluator(struct target *t, struct code_range *range)
{
	uint64_t address = find_variable(t, "_PyEval_EvalFrameDefault");
	const struct image *image = address_space_image_at(t->space, address);

	if (!image || !function_range(image->module, address - image->bias, range))
		return false;
	range->start += image->bias;
	range->end += image->bias;
	return true;
}

bool python_layout_find(struct target *t, struct python_layout *out)
{
	*out = (struct python_layout){ .runtime = find_variable(t, "_PyRuntime"),
				       .code_type = find_variable(t, "PyCode_Type") };
	if (!out->runtime && !out->code_type)
		return false;

	uint64_t version = out->runtime ? find_version(t) : 0;
	unsigned major = version >> 24 & 0xff, minor = version >> 16 & 0xff;

	if (!version) {
		target_note_blind_spot(
			t, WARNING_UNKNOWN_RUNTIME,
			"this Python is older than 3.8, so only its native frames are shown");
		return false;
	}
	out->minor = minor;
	if (major != 3 || t->info.arch->word_size != 8 || !choose_offsets(t, minor, out) ||
	    (!find_evaluator(t, &out->evaluator) && python_has_frame_objects(out))) {
		target_note_blind_spot(
			t, WARNING_UNKNOWN_RUNTIME,
			"the layout of this Python %u.%u for %s is unknown, so only its "
			"native frames are shown",
			major, minor, t->info.arch->name);
		return false;
	}
	out->header = (unsigned)out->at.object_size;
	out->with_opcode = with_opcodes[minor];
	/* No table has _co_firsttraceable. Only co_extra lies between it and the last fields. */
	if (!python_has_frame_objects(out))
		out->at.code_first_traceable =
			(out->at.code_copies ?: out->at.code_instructions) - 2 * sizeof(uint64_t);
	return true;
}
