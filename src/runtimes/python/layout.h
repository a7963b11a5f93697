/* Finding CPython in a target, and where its version keeps what a stack needs. */
#pragma once

#include "targets/target.h"

/* Byte offsets, each named for its structure and field. */
struct python_offsets {
	uint64_t runtime_interpreters;
	uint64_t interpreter_next, interpreter_threads;
	uint64_t thread_next, thread_frame, thread_pthread, thread_tid;
	uint64_t frame_previous, frame_code, frame_instruction, frame_owner;
	uint64_t object_type, object_size;
	uint64_t code_file, code_name, code_lines, code_first_line, code_instructions;
	uint64_t bytes_data;
	uint64_t string_state, string_length, string_ascii_data, string_compact_data;
	/* Before 3.13 thread_frame leads to a _PyCFrame, which leads to the frame. */
	uint64_t cframe_frame, cframe_previous;
	/* Only in 3.11, which has no shim frames to mark the evaluator's calls. */
	uint64_t frame_is_entry;
	/* Only where threads run their own copies of the instructions. */
	uint64_t frame_copy_index, code_copies;
	uint64_t code_first_traceable;
};

struct python_layout {
	uint64_t runtime, code_type; /* the addresses of _PyRuntime and PyCode_Type */
	bool has_cframes;
	unsigned string_kind_shift;
	struct python_offsets at;
};

/* False if there is no CPython; also, with a warning, if there is one that can't be read. */
bool python_layout_find(struct target *t, struct python_layout *out);
