/* Java methods: their names and lines. */
#pragma once

#include "runtimes/hotspot/jvm.h"

struct method {
	uint64_t address;
	const char *name, *file;
	uint64_t bytecode;
	uint32_t bytecode_size;
	bool is_native, is_hidden, has_lines;
};

/* For a frame that is at no bytecode. */
#define BCI_NONE INT32_MIN

/* NULL unless address holds a Method. Valid for this look. */
const struct method *method_at(struct jvm *jvm, uint64_t address);

/* The place at a bytecode index. caller is what the method is inlined into, or NULL. */
const struct location *method_locate(struct jvm *jvm, const struct method *method, int32_t bci,
				     const struct location *caller);
