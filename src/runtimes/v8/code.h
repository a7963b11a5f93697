/* V8's bytecode and compiled code: from a place in either to functions and lines. */
#pragma once

#include "runtimes/v8/function.h"

struct v8_code {
	enum { V8_CODE_OTHER, V8_CODE_BASELINE, V8_CODE_OPTIMISED } kind;
	uint64_t start;                  /* of the instructions */
	uint64_t positions;              /* maps them to the source; if baseline, to the bytecode */
	uint64_t bytecode;               /* if baseline */
	uint64_t deoptimisation, shared; /* if optimised */
};

/* The compiled code that holds the instruction at address, which lies in the heap. */
struct v8_code v8_code_find(struct v8_heap *heap, uint64_t address);

/* Names the instruction at an offset in a function's bytecode. */
const struct location *v8_locate_bytecode(struct v8_functions *functions, uint64_t shared,
					  uint64_t bytecode, int64_t offset);

/* Baseline code doesn't know its function: the frame does. */
const struct location *v8_locate_baseline(struct v8_functions *functions, uint64_t shared,
					  const struct v8_code *code, uint64_t address);

/* The chain of functions that are inlined at address, and the one that was compiled. */
const struct location *v8_locate_optimised(struct v8_functions *functions,
					   const struct v8_code *code, uint64_t address);
