/* Finding V8 in a target, and reading its layout from the v8dbg_ constants that it exports. */
#pragma once

#include "targets/target.h"

/* Each is V8_ABSENT where this version has no such thing. */
#define V8_ABSENT INT32_MIN

struct v8_constants {
	int32_t tagged_size;

	/* Instance types. */
	int32_t first_nonstring, first_function, last_function;
	int32_t shared_type, scope_type, script_type, debug_info_type, bytecode_type;
	int32_t code_type, stream_type, bytes_type, trusted_bytes_type;

	/* Offsets from a frame pointer. */
	int32_t frame_marker, frame_function, frame_bytecode, frame_bytecode_offset;

	/* Offsets in objects. */
	int32_t map_type, array_length, array_data;
	int32_t string_length, string_data, cons_first, cons_second, thin_actual;
	int32_t sliced_parent, sliced_offset, external_resource;
	int32_t function_shared, shared_name, shared_script, script_name, script_source;
	int32_t bytecode_data, bytecode_wrapper, bytecode_positions;
	int32_t code_start, code_size, code_data, code_positions;

	/* Indexes of slots. */
	int32_t scope_local_count, scope_first_variable;
	int32_t deopt_literals, deopt_shared, deopt_inlinings;
};

struct v8_layout {
	struct module *module;
	struct v8_constants is;
	unsigned position_flag_bits; /* below the offset, in an entry of a table of positions */
	/* The size of each opcode: a row for each width of operands. Failed if not exported. */
	struct cursor opcode_sizes;
};

/* False if there is no V8; also, with a warning, if there is one that can't be read. */
bool v8_layout_find(struct target *t, struct v8_layout *out);
