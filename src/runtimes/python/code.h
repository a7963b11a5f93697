/* CPython's code objects: an instruction's function, file and line, and the blocks around it. */
#pragma once

#include "runtimes/python/object.h"

#define PYTHON_INSTRUCTION_SIZE 2
/* The compiler nests blocks no deeper. */
#define PYTHON_BLOCKS_MAX 20

extern const struct language python_language;

/* What a frame is executing. It is a map's key, so it has no padding. */
struct python_position {
	uint64_t code;
	uint64_t instruction; /* its address; until 3.10, its index */
	uint64_t copy_index;  /* of the thread's own copy of the instructions, or 0 */
};

/* The `with` blocks around an instruction: how deep the stack of values is at the start of each. */
struct python_blocks {
	size_t count;
	uint32_t depths[PYTHON_BLOCKS_MAX];
};

struct python_place {
	const struct location *location; /* NULL if that is no instruction of a code object */
	uint64_t code;
	int64_t index;     /* of the instruction */
	bool started;      /* Python's tracebacks leave out a call that is still being set up */
	bool trampoline;   /* the runtime's own code, as under __init__: it never starts */
	bool is_qualified; /* until 3.10: its class has been looked for */
	bool knows_blocks, knows_call;
	bool is_in_asyncio;
	const struct asyncio_call *call; /* of asyncio_waits.c */
	struct python_blocks blocks;
};

/* Never NULL. It lasts for the look. */
struct python_place *python_locate(struct python_heap *heap, struct python_position position);

/* The opcode in the low byte, and its argument in the high one. */
uint16_t python_instruction(struct python_heap *heap, uint64_t code, int64_t index);

/* From 3.11 on, where the code has a table of its exception handlers. */
const struct python_blocks *python_place_blocks(struct python_heap *heap,
						struct python_place *place);

/* The strings that name a frame's variables, in the order of their slots. */
const struct addresses *python_local_names(struct python_heap *heap, uint64_t code);

/* Whether it uses a global or an attribute of that name. */
bool python_code_mentions(struct python_heap *heap, uint64_t code, const char *name);
