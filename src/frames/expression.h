/* Evaluating DWARF expressions, for unwind rules and for variables. */
#pragma once

#include "arch/arch.h"

#include <elfutils/libdw.h>

enum expression_status {
	EXPRESSION_OK,
	EXPRESSION_NEEDS_REGISTER,
	EXPRESSION_UNREADABLE,
	EXPRESSION_INVALID, /* malformed, unsupported or too long */
	EXPRESSION_GONE,    /* it needs a value that the program no longer holds */
};

/* What only a variable's expression asks for. */
struct expression_hooks {
	enum expression_status (*frame_base)(void *context, uint64_t *address);
	enum expression_status (*thread_local_address)(void *context, uint64_t offset,
						       uint64_t *address);
	/* What the caller passed: for this parameter, or if that is NULL, in this register. */
	enum expression_status (*entry_value)(void *context, Dwarf_Die *parameter, uint64_t number,
					      uint64_t *value);
};

/* A zeroed optional field means that the operations which need it fail. */
struct expression_context {
	const struct arch *arch;
	const struct registers *registers;
	bool (*read)(void *context, uint64_t address, void *buffer, size_t size);
	void *context;
	uint64_t bias;
	uint64_t cfa;                         /* optional */
	uint64_t object;                      /* optional: the address that the stack starts with */
	Dwarf_Attribute *attribute;           /* optional: the one that the operations came from */
	const struct expression_hooks *hooks; /* optional */
};

/*
 * Gives the top of the stack. *is_value is false if that is the address of the result, and true if
 * it is the result itself, as after DW_OP_stack_value or a register operation.
 */
enum expression_status expression_evaluate(const Dwarf_Op *ops, size_t count,
					   const struct expression_context *context,
					   uint64_t *result, bool *is_value);

/* Where a variable, or a part of one, is. */
struct expression_piece {
	enum expression_status status; /* kind and what follows it hold only if this is OK */
	uint64_t bit_size;             /* 0 for the whole variable */
	uint64_t bit_offset;           /* into the place */
	enum { PIECE_MEMORY, PIECE_NUMBER, PIECE_BYTES, PIECE_IMPLICIT_POINTER } kind;
	uint64_t number; /* the address, the value, or the offset into `pointee` */
	struct cursor bytes;
	Dwarf_Die pointee; /* the variable that an implicit pointer leads into */
};

/* Evaluates the piece that starts at ops[*position], and steps past it. False at the end. */
bool expression_next_piece(const Dwarf_Op *ops, size_t count, size_t *position,
			   const struct expression_context *context, struct expression_piece *out);
