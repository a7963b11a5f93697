/* Finding CPython in a target, and where its version keeps what sonde reads. */
#pragma once

#include "frames/site.h"
#include "targets/target.h"

/* Byte offsets, each named for its structure and field. One that a version lacks is 0. */
struct python_offsets {
	uint64_t runtime_interpreters;
	uint64_t interpreter_next, interpreter_threads, interpreter_modules;
	uint64_t thread_next, thread_frame, thread_pthread, thread_tid;
	uint64_t frame_previous, frame_code, frame_instruction, frame_owner;
	uint64_t frame_globals, frame_locals, frame_stack_top;
	uint64_t object_type, object_size;
	uint64_t code_file, code_name, code_lines, code_first_line, code_instructions;
	uint64_t code_names, code_local_names, code_stack_size, code_handlers;
	uint64_t code_arguments, code_flags;
	uint64_t bytes_data, tuple_items, type_keys;
	uint64_t string_state, string_length, string_ascii_data, string_compact_data;
	uint64_t generator_frame, generator_state, future_state;
	/* Until 3.11 there is one GIL. Later, each interpreter points to its own. */
	uint64_t runtime_gil, interpreter_gil;
	/* The first of the collector's lists and its permanent one: in the runtime until 3.8. */
	uint64_t collector_lists, collector_permanent;
	/* Until 3.10 a frame is an object, which keeps a stack of the blocks that it is in. */
	uint64_t frame_block_count, frame_blocks, code_bytecode, code_cell_names, code_free_names;
	uint64_t function_code, function_name;
	/* In 3.11 and 3.12 thread_frame leads to a _PyCFrame, which leads to the frame. */
	uint64_t cframe_frame, cframe_previous;
	/* Only in 3.11, which has no shim frames to mark the evaluator's calls. */
	uint64_t frame_is_entry;
	/* Only where threads run their own copies of the instructions. */
	uint64_t frame_copy_index, code_copies;
	uint64_t code_first_traceable;
};

struct python_layout {
	unsigned minor;
	uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
	struct code_range evaluator; /* empty if unknown; needed until 3.10 */
	bool has_cframes, is_free_threaded;
	unsigned string_kind_shift;
	unsigned header; /* the size of what every object starts with */
	/* The instruction that calls __exit__ after an exception. */
	uint8_t with_opcode;
	struct python_offsets at;
};

/* Until 3.10 each Python call is an object on the heap, and a call of the evaluator. */
static inline bool python_has_frame_objects(const struct python_layout *layout)
{
	return layout->minor <= 10;
}

/* False if there is no CPython; also, with a warning, if there is one that can't be read. */
bool python_layout_find(struct target *t, struct python_layout *out);
