/*
 * What a function's machine code refers to. Instructions are matched by pattern wherever they might
 * start, so a few finds are chance: check each against something else.
 */
#pragma once

#include "base/addresses.h"
#include "runtimes/go/go.h"

/* Adds the target's addresses of the program's variables that it uses. */
void go_code_variables(const struct go *go, const struct go_function *function,
		       struct addresses *out);

struct go_call {
	uint64_t address, destination; /* of the instruction and the callee, in the target */
	const char *callee;
};

struct go_calls {
	struct go_call *items;
	size_t count, capacity;
};

/* Adds its direct calls and its jumps to other functions. */
void go_code_calls(const struct go *go, const struct go_function *function, struct go_calls *out);
