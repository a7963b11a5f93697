/* CPython's layouts: constants for 3.11 and 3.12, and the runtime's own table from 3.13 on. */
#include "runtimes/python/layout.h"

#define DEBUG_COOKIE "xdebugpy"
#define DEBUG_FREE_THREADED_SLOT 2
#define DEBUG_SLOTS 128
#define OFFSET_MAX (1 << 20)

static const struct python_offsets offsets_3_11 = {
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
	uint8_t runtime, interpreter, thread, frame, code, object, bytes, string;
	uint8_t thread_ids; /* within its section, which has grown in the middle */
};

static const struct debug_sections debug_sections[] = {
	{ 13, 3, 6, 19, 28, 34, 44, 64, 67, 5 },
	{ 14, 3, 6, 22, 31, 39, 50, 74, 77, 5 },
	{ 15, 3, 6, 22, 39, 47, 58, 86, 89, 8 },
};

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

	layout->at = (struct python_offsets){
		.runtime_interpreters = slots[sections->runtime + 2],
		.interpreter_next = slots[sections->interpreter + 2],
		.interpreter_threads = slots[sections->interpreter + 3],
		.thread_next = thread[2],
		.thread_frame = thread[4],
		.thread_pthread = thread[sections->thread_ids],
		.thread_tid = thread[sections->thread_ids + 1],
		.frame_previous = frame[1],
		.frame_code = frame[2],
		.frame_instruction = frame[3],
		.frame_owner = frame[5],
		.object_type = slots[sections->object + 1],
		.object_size = slots[sections->bytes + 1],
		.code_file = code[1],
		.code_name = code[3],
		.code_lines = code[4],
		.code_first_line = code[5],
		.code_instructions = code[9],
		.bytes_data = slots[sections->bytes + 2],
		.string_state = string[1],
		.string_length = string[2],
		.string_ascii_data = string[3],
		/* After the ASCII header come the length and address of a UTF-8 copy. */
		.string_compact_data = string[3] + 2 * sizeof(uint64_t),
	};
	if (slots[DEBUG_FREE_THREADED_SLOT] && sections->minor >= 14) {
		layout->at.frame_copy_index = frame[7];
		layout->at.code_copies = code[10];
		layout->string_kind_shift = 8;
	}
	return true;
}

static bool choose_offsets(struct target *t, unsigned minor, struct python_layout *layout)
{
	layout->string_kind_shift = 2;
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

bool python_layout_find(struct target *t, struct python_layout *out)
{
	uint64_t version = 0;

	*out = (struct python_layout){ .runtime = find_variable(t, "_PyRuntime") };
	if (!out->runtime)
		return false;
	out->code_type = find_variable(t, "PyCode_Type");
	if (!target_read_uint(t, find_variable(t, "Py_Version"), 4, &version)) {
		target_note_blind_spot(
			t, WARNING_UNKNOWN_RUNTIME,
			"this Python is older than 3.11, so only its native frames are shown");
		return false;
	}

	unsigned major = version >> 24 & 0xff, minor = version >> 16 & 0xff;

	if (major != 3 || t->info.arch->word_size != 8 || !choose_offsets(t, minor, out)) {
		target_note_blind_spot(
			t, WARNING_UNKNOWN_RUNTIME,
			"the layout of this Python %u.%u for %s is unknown, so only its "
			"native frames are shown",
			major, minor, t->info.arch->name);
		return false;
	}
	/* No table has _co_firsttraceable. Only co_extra lies between it and the last fields. */
	out->at.code_first_traceable =
		(out->at.code_copies ?: out->at.code_instructions) - 2 * sizeof(uint64_t);
	return true;
}
