/* Evaluating DWARF expressions, for unwind rules and for variables. */
#pragma once

#include "arch/arch.h"

#include <elfutils/libdw.h>

/* A zeroed optional field means that the operations which need it fail. */
struct expression_context {
	const struct arch *arch;
	const struct registers *registers;
	bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
	void *context;
	uint64_t bias;
	uint64_t cfa; /* optional */
};

enum expression_status {
	EXPRESSION_OK,
	EXPRESSION_NEEDS_REGISTER,
	EXPRESSION_UNREADABLE,
	EXPRESSION_INVALID, /* malformed, unsupported or too long */
};

/*
 * Gives the top of the stack. *is_value is false if that is the address of the result, and true if
 * it is the result itself, as after DW_OP_stack_value or a register operation.
 */
enum expression_status expression_evaluate(const Dwarf_Op *ops, size_t count,
					   const struct expression_context *context,
					   uint64_t *result, bool *is_value);
