/* The typed values on a DWARF expression's stack, and their arithmetic. */
#include "frames/operand.h"

#include <dwarf.h>

union real_bits {
	uint64_t wide_bits;
	uint32_t narrow_bits;
	double wide;
	float narrow;
};

struct operand operand_like(struct operand like, uint64_t bits)
{
	like.bits = like.size < 8 ? bits & ((UINT64_C(1) << 8 * like.size) - 1) : bits;
	return like;
}

static int64_t as_signed(struct operand operand)
{
	return sign_extend(operand.bits, operand.size);
}

static double as_real(struct operand operand)
{
	if (operand.kind == OPERAND_SIGNED)
		return (double)as_signed(operand);
	if (operand.kind != OPERAND_FLOAT)
		return (double)operand.bits;
	if (operand.size == sizeof(float))
		return (union real_bits){ .narrow_bits = (uint32_t)operand.bits }.narrow;
	return (union real_bits){ .wide_bits = operand.bits }.wide;
}

static struct operand real_like(struct operand like, double real)
{
	if (like.size == sizeof(float))
		return operand_like(like, (union real_bits){ .narrow = (float)real }.narrow_bits);
	return operand_like(like, (union real_bits){ .wide = real }.wide_bits);
}

bool operand_of_type(Dwarf_Die *type, struct operand *out)
{
	Dwarf_Attribute attribute;
	Dwarf_Word encoding;
	int size = dwarf_bytesize(type);

	if (size < 1 || size > 8 ||
	    dwarf_formudata(dwarf_attr(type, DW_AT_encoding, &attribute), &encoding) != 0)
		return false;
	*out = (struct operand){ .size = (uint8_t)size, .kind = OPERAND_UNSIGNED };
	if (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char)
		out->kind = OPERAND_SIGNED;
	if (encoding == DW_ATE_float)
		out->kind = OPERAND_FLOAT;
	return encoding != DW_ATE_float || size == sizeof(float) || size == sizeof(double);
}

bool operand_convert(struct operand from, struct operand like, struct operand *out)
{
	double real = as_real(from);

	if (like.kind == OPERAND_FLOAT)
		*out = real_like(like, real);
	else if (from.kind == OPERAND_SIGNED)
		*out = operand_like(like, (uint64_t)as_signed(from));
	else if (from.kind != OPERAND_FLOAT)
		*out = operand_like(like, from.bits);
	else if (real > -0x1p63 && real < 0x1p63)
		*out = operand_like(like, (uint64_t)(int64_t)real);
	else
		return false;
	return true;
}

bool operand_unary(uint8_t atom, struct operand *operand)
{
	uint64_t sign = UINT64_C(1) << (8 * operand->size - 1);
	bool negate =
		atom == DW_OP_neg || (operand->kind != OPERAND_UNSIGNED && operand->bits & sign);

	if (atom == DW_OP_not) {
		*operand = operand_like(*operand, ~operand->bits);
		return operand->kind != OPERAND_FLOAT;
	}
	if (negate && operand->kind == OPERAND_FLOAT)
		operand->bits ^= sign;
	else if (negate)
		*operand = operand_like(*operand, -operand->bits);
	return true;
}

static bool real_binary(uint8_t atom, double a, double b, double *out)
{
	switch (atom) {
	case DW_OP_plus:
		*out = a + b;
		return true;
	case DW_OP_minus:
		*out = a - b;
		return true;
	case DW_OP_mul:
		*out = a * b;
		return true;
	case DW_OP_div:
		*out = a / b;
		return true;
	default:
		return false;
	}
}

static bool divide(uint8_t atom, struct operand a, struct operand b, uint64_t *out)
{
	bool is_div = atom == DW_OP_div;

	if (b.bits == 0)
		return false;
	if (a.kind == OPERAND_UNSIGNED || (a.kind == OPERAND_GENERIC && !is_div))
		*out = is_div ? a.bits / b.bits : a.bits % b.bits;
	else if (as_signed(b) == -1) /* the least integer would trap */
		*out = is_div ? -a.bits : 0;
	else
		*out = (uint64_t)(is_div ? as_signed(a) / as_signed(b)
					 : as_signed(a) % as_signed(b));
	return true;
}

bool operand_binary(uint8_t atom, struct operand a, struct operand b, struct operand *out)
{
	uint64_t bits;

	if (a.kind == OPERAND_FLOAT || b.kind == OPERAND_FLOAT) {
		double real;

		if (a.kind != b.kind || !real_binary(atom, as_real(a), as_real(b), &real))
			return false;
		*out = real_like(a, real);
		return true;
	}
	switch (atom) {
	case DW_OP_plus:
		bits = a.bits + b.bits;
		break;
	case DW_OP_minus:
		bits = a.bits - b.bits;
		break;
	case DW_OP_mul:
		bits = a.bits * b.bits;
		break;
	case DW_OP_and:
		bits = a.bits & b.bits;
		break;
	case DW_OP_or:
		bits = a.bits | b.bits;
		break;
	case DW_OP_xor:
		bits = a.bits ^ b.bits;
		break;
	case DW_OP_shl:
		bits = b.bits < 64 ? a.bits << b.bits : 0;
		break;
	case DW_OP_shr:
		bits = b.bits < 64 ? a.bits >> b.bits : 0;
		break;
	case DW_OP_shra:
		bits = (uint64_t)(as_signed(a) >> (b.bits < 64 ? b.bits : 63));
		break;
	default:
		if (!divide(atom, a, b, &bits))
			return false;
	}
	*out = operand_like(a, bits);
	return true;
}

bool operand_compare(uint8_t atom, struct operand a, struct operand b)
{
	bool less = as_signed(a) < as_signed(b), equal = a.bits == b.bits;
	bool greater = !less && !equal;

	if (a.kind == OPERAND_UNSIGNED) {
		less = a.bits < b.bits;
		greater = a.bits > b.bits;
	} else if (a.kind == OPERAND_FLOAT) {
		less = as_real(a) < as_real(b);
		equal = as_real(a) == as_real(b);
		greater = as_real(a) > as_real(b);
	}
	switch (atom) {
	case DW_OP_eq:
		return equal;
	case DW_OP_ne:
		return !equal;
	case DW_OP_lt:
		return less;
	case DW_OP_le:
		return less || equal;
	case DW_OP_gt:
		return greater;
	default:
		return greater || equal;
	}
}
