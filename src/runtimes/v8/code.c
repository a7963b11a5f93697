/* Finding code objects, and decoding their tables of positions and inlined calls. */
#include "runtimes/v8/code.h"

#define CODE_SIZE_MAX (1 << 20)
#define CODE_HEADER_MAX 256
#define SEARCH_BLOCK 4096
#define STREAM_CODE 8
#define WRAPPER_SHARED 8

#define INLINING_SIZE 16 /* the call's position, and the callee's index among the literals */
#define INLINING_DEPTH_MAX 64

/* Opcodes 0 to 3 are prefixes that widen the next one's operands, by turns to 2 and 4 bytes. */
#define PREFIX_COUNT 4
#define OPERAND_WIDTHS 3

/* Fills code from the object at header, if its instructions cover address. */
static void read_code(struct v8_heap *heap, uint64_t header, uint64_t address, struct v8_code *code)
{
	const struct v8_constants *is = heap->is;
	uint64_t object = header + 1, start = header + (uint64_t)is->code_start;

	/* From V8 11 the instructions are an object of their own, and Code points at them. */
	if (is->stream_type != V8_ABSENT) {
		object = v8_cast(heap, v8_field(heap, object, STREAM_CODE), is->code_type);
		start = v8_field(heap, object, is->code_start);
	}
	if (start - header > CODE_HEADER_MAX ||
	    address - start >= (uint32_t)v8_field(heap, object, is->code_size))
		return;

	uint64_t data = v8_field(heap, object, is->code_data);
	uint64_t shared = v8_element(heap, data, is->deopt_shared);

	code->start = start;
	code->positions = v8_field(heap, object, is->code_positions);
	if ((code->bytecode = v8_cast(heap, data, is->bytecode_type))) {
		code->kind = V8_CODE_BASELINE;
		return;
	}
	if (!v8_cast(heap, shared, is->shared_type))
		shared = v8_field(heap, shared, WRAPPER_SHARED);
	if ((code->shared = v8_cast(heap, shared, is->shared_type))) {
		code->kind = V8_CODE_OPTIMISED;
		code->deoptimisation = data;
	}
}

/*
 * A frame's function may have moved on to other code since it was called, so the object is found
 * from the instruction: its header is the nearest word below that is the map of such objects.
 */
struct v8_code v8_code_find(struct v8_heap *heap, uint64_t address)
{
	const struct v8_constants *is = heap->is;
	int32_t type = is->stream_type == V8_ABSENT ? is->code_type : is->stream_type;
	uint64_t words[SEARCH_BLOCK / V8_WORD];
	struct v8_code code = { .kind = V8_CODE_OTHER };

	for (uint64_t block = address - address % SEARCH_BLOCK;
	     address - block < CODE_SIZE_MAX &&
	     remote_read(&heap->memory, block, words, sizeof(words));
	     block -= SEARCH_BLOCK) {
		for (size_t i = MIN(address - block, sizeof(words)) / V8_WORD; i-- > 0;) {
			if (v8_is_object(words[i]) && v8_map_type(heap, words[i]) == type) {
				read_code(heap, block + i * V8_WORD, address, &code);
				return code;
			}
		}
	}
	return code;
}

/*
 * The packed position of the instruction at offset, or 0 if it has none. The table holds pairs of
 * differences: in offset, above some flags, and in position, in zigzag form.
 */
static uint64_t position_at(struct v8_heap *heap, uint64_t array, int64_t offset)
{
	SCOPED(vector_drop) struct v8_bytes bytes = v8_read_bytes(heap, array);
	struct cursor table = cursor_over(bytes.items, bytes.count);
	int64_t reached = -1;
	uint64_t position = 0;

	while (table.left) {
		reached += (uint32_t)cursor_varint(&table) >> heap->layout.position_flag_bits;

		uint64_t zigzag = cursor_varint(&table);

		if (reached > offset)
			break;
		position += (zigzag >> 1) ^ -(zigzag & 1);
	}
	return position;
}

/* A packed position: a bit for one that is in V8's own source, then these two, each plus one. */
static int32_t script_position(uint64_t packed)
{
	return packed & 1 ? V8_NO_POSITION : (int32_t)(packed >> 1 & 0x3fffffff) - 1;
}

static int32_t inlining_id(uint64_t packed)
{
	return (int32_t)(packed >> 31 & 0xffff) - 1;
}

const struct location *v8_locate_bytecode(struct v8_functions *functions, uint64_t shared,
					  uint64_t bytecode, int64_t offset)
{
	struct v8_heap *heap = functions->heap;
	uint64_t table = v8_field(heap, bytecode, heap->is->bytecode_positions);

	return v8_functions_locate(functions, shared,
				   script_position(position_at(heap, table, offset)), NULL);
}

/* Steps over one instruction of bytecode. */
static bool skip_instruction(struct cursor sizes, struct cursor *bytecode)
{
	size_t row_size = sizes.left / OPERAND_WIDTHS, row = 0;
	uint8_t opcode = cursor_u8(bytecode);

	if (opcode < PREFIX_COUNT) {
		row = 1 + opcode % 2;
		opcode = cursor_u8(bytecode);
	}
	sizes = cursor_at(sizes, row * row_size + opcode);

	uint8_t size = cursor_u8(&sizes);

	return opcode < row_size && size && cursor_take(bytecode, size - 1U);
}

/* The table holds the size of the prologue, then of the machine code of each instruction. */
const struct location *v8_locate_baseline(struct v8_functions *functions, uint64_t shared,
					  const struct v8_code *code, uint64_t address)
{
	struct v8_heap *heap = functions->heap;
	SCOPED(vector_drop) struct v8_bytes sizes = v8_read_bytes(heap, code->positions);
	SCOPED(vector_drop) struct v8_bytes bytes = v8_read_bytes(heap, code->bytecode);
	struct cursor table = cursor_over(sizes.items, sizes.count);
	struct cursor bytecode = cursor_over(bytes.items, bytes.count);
	int64_t offset = -1;

	for (uint64_t end = code->start + cursor_varint(&table); end <= address;) {
		offset = (int64_t)(bytes.count - bytecode.left);
		end += cursor_varint(&table);
		if (table.failed || !skip_instruction(heap->layout.opcode_sizes, &bytecode))
			return v8_functions_locate(functions, shared, V8_NO_POSITION, NULL);
	}
	return v8_locate_bytecode(functions, shared, code->bytecode, offset);
}

const struct location *v8_locate_optimised(struct v8_functions *functions,
					   const struct v8_code *code, uint64_t address)
{
	struct v8_heap *heap = functions->heap;
	uint64_t literals = v8_element(heap, code->deoptimisation, heap->is->deopt_literals);
	SCOPED(vector_drop)
	struct v8_bytes inlinings = v8_read_bytes(
		heap, v8_element(heap, code->deoptimisation, heap->is->deopt_inlinings));
	uint64_t packed = position_at(heap, code->positions, (int64_t)(address - code->start));
	struct {
		uint64_t shared;
		int32_t position;
	} calls[INLINING_DEPTH_MAX];
	size_t depth = 0;

	for (; inlining_id(packed) >= 0; depth++) {
		struct cursor inlining = cursor_at(cursor_over(inlinings.items, inlinings.count),
						   (uint64_t)inlining_id(packed) * INLINING_SIZE);
		uint64_t call = cursor_u64(&inlining);
		int32_t callee = (int32_t)cursor_u32(&inlining);

		if (inlining.failed || depth == INLINING_DEPTH_MAX)
			return v8_functions_locate(functions, code->shared, V8_NO_POSITION, NULL);
		calls[depth].shared =
			callee < 0 ? code->shared : v8_element(heap, literals, callee);
		calls[depth].position = script_position(packed);
		packed = call;
	}

	const struct location *location =
		v8_functions_locate(functions, code->shared, script_position(packed), NULL);

	while (location && depth-- > 0) {
		const struct location *inlined = v8_functions_locate(
			functions, calls[depth].shared, calls[depth].position, location);

		if (!inlined)
			break;
		location = inlined;
	}
	return location;
}
