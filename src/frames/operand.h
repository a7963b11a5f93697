/* The typed values on a DWARF expression's stack, and their arithmetic. */
#pragma once

#include "base/cursor.h"

#include <elfutils/libdw.h>

struct operand {
	uint64_t bits; /* zero above size */
	uint8_t size;
	/* A generic operand is a machine word, signed or not as the operation has it. */
	enum { OPERAND_GENERIC, OPERAND_SIGNED, OPERAND_UNSIGNED, OPERAND_FLOAT } kind;
};

/* bits, cut to fit, in the type of like. */
struct operand operand_like(struct operand like, uint64_t bits);

/* A zero of that base type. The rest, too, are false where there is no exact result. */
bool operand_of_type(Dwarf_Die *type, struct operand *out);

bool operand_convert(struct operand from, struct operand like, struct operand *out);
bool operand_unary(uint8_t atom, struct operand *operand);
bool operand_binary(uint8_t atom, struct operand a, struct operand b, struct operand *out);
bool operand_compare(uint8_t atom, struct operand a, struct operand b);
