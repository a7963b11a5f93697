/* C's operators, on values. The arithmetic itself is that of DWARF's typed stack. */
#include "analysis/values/operators.h"

#include "analysis/values/containers.h"
#include "base/spelling.h"
#include "frames/operand.h"

#include <inttypes.h>

#define BASES_MAX 1000 /* looked at for one cast */

static const char *name_of(struct focus *focus, const struct value *value)
{
	return type_name(focus->catalog, value->type);
}

static const struct type *integer_type(struct focus *focus, uint64_t size, bool is_signed)
{
	return type_basic(focus->catalog, TYPE_INTEGER, size, is_signed);
}

static const struct type *bool_type(struct focus *focus)
{
	return type_basic(focus->catalog, TYPE_BOOLEAN, 1, false);
}

static bool is_untyped(const struct value *value)
{
	return value->type->kind == TYPE_UNKNOWN && value->type->size == 0;
}

bool value_has_type(struct focus *focus, const struct value *value)
{
	if (is_untyped(value))
		focus_fail(
			focus,
			"no debug information gives that symbol's type: cast it, as in (int)NAME");
	return !is_untyped(value);
}

struct value value_address(struct focus *focus, struct value value)
{
	value = value_referent(focus, value);
	const struct type *pointer = type_pointer(
		focus->catalog, is_untyped(&value) ? value_void(focus).type : value.type);

	if (value.absence)
		return value_lacking(pointer, &value, value.absence);
	if (!value.in_memory)
		return value_fail(focus, "that value is not in memory, so it has no address");
	return value_from_integer(focus, pointer, value.address);
}

/* An array or a function as its address, and a reference as what it leads to. */
static struct value value_decay(struct focus *focus, struct value value)
{
	value = value_referent(focus, value);
	if (value.type->kind == TYPE_ARRAY)
		return value_address(focus, value_part(focus, value, value.type->target, 0));
	return value.type->kind == TYPE_FUNCTION ? value_address(focus, value) : value;
}

static bool is_scalar(const struct type *type)
{
	return type_is_integral(type) || type->kind == TYPE_FLOAT || type->kind == TYPE_POINTER;
}

static bool require_scalar(struct focus *focus, const struct value *value)
{
	if (value_has_type(focus, value) && !is_scalar(value->type))
		focus_fail(focus, "%s is not a number or a pointer", name_of(focus, value));
	return is_scalar(value->type);
}

/* Reads a scalar, converted to type. */
static enum absence load(struct focus *focus, const struct value *value, const struct type *type,
			 struct operand *out)
{
	struct operand from = { .size = 8,
				.kind = value->type->is_signed ? OPERAND_SIGNED
							       : OPERAND_UNSIGNED };
	struct operand like = { .size = (uint8_t)type->size,
				.kind = type->kind == TYPE_FLOAT ? OPERAND_FLOAT
					: type->is_signed        ? OPERAND_SIGNED
								 : OPERAND_UNSIGNED };
	struct value source = *value;
	long double real;

	if (type->size == 0 || type->size > 8)
		return ABSENT_UNSUPPORTED;
	if (value->type->kind == TYPE_FLOAT) {
		enum absence absence = value_real(focus, value, &real);

		if (absence)
			return absence;
		source = value_from_real(focus, (double)real);
		from.kind = OPERAND_FLOAT;
	}
	return value_integer(focus, &source, &from.bits)
		       ?: operand_convert(from, like, out) ? PRESENT
							   : ABSENT_UNSUPPORTED;
}

/* C's usual arithmetic conversions, with no float wider than a double. */
static const struct type *common_type(struct focus *focus, const struct type *a,
				      const struct type *b)
{
	if (a->kind == TYPE_FLOAT || b->kind == TYPE_FLOAT) {
		bool wide = (a->kind == TYPE_FLOAT && a->size > 4) ||
			    (b->kind == TYPE_FLOAT && b->size > 4);

		return type_basic(focus->catalog, TYPE_FLOAT, wide ? 8 : 4, false);
	}
	uint64_t size = MAX(MAX(a->size, b->size), 4);

	return integer_type(focus, size,
			    (a->is_signed || a->size < size) && (b->is_signed || b->size < size));
}

static struct value arithmetic(struct focus *focus, uint8_t operation, struct value a,
			       struct value b)
{
	bool compares = operation >= DW_OP_eq && operation <= DW_OP_ne;
	bool shifts = operation == DW_OP_shl || operation == DW_OP_shr;
	const struct type *type = common_type(focus, a.type, shifts ? a.type : b.type);
	const struct type *result_type = compares ? bool_type(focus) : type;
	struct operand left = { 0 }, right = { 0 }, result;
	enum absence absence = load(focus, &a, type, &left);

	if (absence)
		return value_lacking(result_type, &a, absence);
	absence = load(focus, &b, type, &right);
	if (absence)
		return value_lacking(result_type, &b, absence);
	if (compares)
		return value_from_integer(focus, result_type,
					  operand_compare(operation, left, right));
	if (operation == DW_OP_shr && type->is_signed)
		operation = DW_OP_shra;
	if (operand_binary(operation, left, right, &result))
		return value_from_integer(focus, type, result.bits);
	if (type->kind == TYPE_FLOAT)
		return value_fail(focus, "that operator takes integers");
	return focus->skipping ? value_absent(type, ABSENT_UNSUPPORTED)
			       : value_fail(focus, "division by zero");
}

static struct value pointer_arithmetic(struct focus *focus, uint8_t operation, struct value pointer,
				       struct value other)
{
	const struct type *word = integer_type(focus, focus->catalog->word_size, true);
	const struct type *target = type_complete(focus->catalog, pointer.type->target);
	struct value step = value_from_integer(focus, word, target->size);
	struct value address = value_cast(focus, pointer, word);

	if (target->size == 0)
		return value_fail(focus, "the size of %s is unknown",
				  type_name(focus->catalog, target));
	if (other.type->kind == TYPE_POINTER && operation == DW_OP_minus)
		return arithmetic(
			focus, DW_OP_div,
			arithmetic(focus, DW_OP_minus, address, value_cast(focus, other, word)),
			step);
	if (!type_is_integral(other.type))
		return value_fail(focus, "only an integer can be added to a pointer");
	return value_cast(
		focus,
		arithmetic(focus, operation, address, arithmetic(focus, DW_OP_mul, other, step)),
		pointer.type);
}

struct value value_binary(struct focus *focus, uint8_t operation, struct value a, struct value b)
{
	a = value_decay(focus, a);
	b = value_decay(focus, b);
	if (!require_scalar(focus, &a) || !require_scalar(focus, &b))
		return value_void(focus);
	if (a.type->kind == TYPE_POINTER && (operation == DW_OP_plus || operation == DW_OP_minus))
		return pointer_arithmetic(focus, operation, a, b);
	if (b.type->kind == TYPE_POINTER && operation == DW_OP_plus)
		return pointer_arithmetic(focus, operation, b, a);
	return arithmetic(focus, operation, a, b);
}

struct value value_unary(struct focus *focus, uint8_t operation, struct value operand)
{
	struct operand number = { 0 };

	operand = value_decay(focus, operand);
	if (!require_scalar(focus, &operand))
		return value_void(focus);
	const struct type *type = common_type(focus, operand.type, operand.type);
	enum absence absence = load(focus, &operand, type, &number);

	if (absence)
		return value_lacking(type, &operand, absence);
	if (!operand_unary(operation, &number))
		return value_fail(focus, "that operator takes an integer");
	return value_from_integer(focus, type, number.bits);
}

struct value value_truth(struct focus *focus, struct value value)
{
	return value_binary(focus, DW_OP_ne, value,
			    value_from_integer(focus, integer_type(focus, 4, true), 0));
}

/* What an optional holds. Any other value stands for itself. */
static struct value unwrap_optional(struct focus *focus, struct value value)
{
	struct value held;

	if (!optional_contents(focus, value, &held))
		return value;
	if (held.absence)
		return held;
	if (held.type->count == 0 && !focus->skipping)
		return value_fail(focus, "the optional is empty");
	return value_part(focus, held, held.type->target, 0);
}

struct value value_dereference(struct focus *focus, struct value pointer)
{
	struct value inner;

	pointer = value_referent(focus, pointer);
	if (optional_contents(focus, pointer, &inner))
		return unwrap_optional(focus, pointer);
	if (pointer.type->kind == TYPE_ARRAY)
		return value_part(focus, pointer, pointer.type->target, 0);
	if (smart_pointer_target(focus, pointer, &inner))
		pointer = inner;
	if (!value_has_type(focus, &pointer))
		return value_void(focus);
	if (pointer.type->kind != TYPE_POINTER || pointer.type->target->kind == TYPE_VOID)
		return value_fail(
			focus, "%s doesn't say what it points at: cast it, as in *(int *)ADDRESS",
			name_of(focus, &pointer));
	return value_target(focus, pointer);
}

struct value value_index(struct focus *focus, struct value array, struct value index)
{
	uint64_t position;

	array = value_referent(focus, array);
	index = value_referent(focus, index);
	struct value contents;
	bool is_container = container_contents(focus, array, &contents) ||
			    rust_contents(focus, array, &contents);

	if (is_container && contents.absence)
		return contents;
	array = is_container ? contents : array;
	if (!value_has_type(focus, &array) || !type_is_integral(index.type))
		return value_fail(focus, "an index must be an integer");
	if (array.pointee && array.type->kind == TYPE_POINTER)
		array = value_part(focus, *array.pointee,
				   type_array(focus->catalog, array.type->target, 0), 0);
	if (array.type->kind == TYPE_POINTER)
		return value_dereference(focus, value_binary(focus, DW_OP_plus, array, index));
	if (array.type->kind != TYPE_ARRAY)
		return value_fail(focus, "%s is not an array or a pointer", name_of(focus, &array));
	const struct type *element = array.type->target;
	enum absence absence = value_integer(focus, &index, &position);

	if (absence)
		return value_lacking(element, &index, absence);
	/* An array of one or none ends many a struct whose data runs on. */
	if (position >= array.type->count && (is_container || array.type->count > 1) &&
	    !focus->skipping)
		return value_fail(focus,
				  "index %" PRId64 " is outside the %" PRIu64 " elements: "
				  "(&ARRAY[0])[INDEX] reads there anyway",
				  (int64_t)position, array.type->count);
	return value_part(focus, array, element, position * element->size);
}

struct value value_select(struct focus *focus, struct value record, const char *name)
{
	struct suggestion suggestion = { .typed = name };
	struct value found, inner;

	record = value_referent(focus, record);
	if (value_find_member(focus, record, name, &found))
		return found;
	if (smart_pointer_target(focus, record, &inner))
		record = inner;
	if (record.type->kind == TYPE_POINTER || record.type->kind == TYPE_ARRAY)
		record = value_dereference(focus, record);
	if (record.type->has_variants) {
		record = value_variant(focus, record, &(const char *){ NULL });
		if (record.absence)
			return record;
	}
	if (value_find_member(focus, record, name, &found))
		return found;
	record = unwrap_optional(focus, record);
	if (value_find_member(focus, record, name, &found))
		return found;
	if (!value_has_type(focus, &record) || record.type->is_incomplete)
		return value_fail(focus, "no debug information defines %s",
				  name_of(focus, &record));
	for (struct member member = { 0 }; type_next_member(focus->catalog, record.type, &member);)
		suggestion_offer(&suggestion, member.name ?: "");
	if (suggestion.best)
		return value_fail(focus, "%s has no member %s: did you mean %s?",
				  name_of(focus, &record), name, suggestion.best);
	return value_fail(focus, "%s has no member %s", name_of(focus, &record), name);
}

struct value value_repeat(struct focus *focus, struct value first, struct value count)
{
	uint64_t length;

	first = value_referent(focus, first);
	count = value_referent(focus, count);
	if (!type_is_integral(count.type) || value_integer(focus, &count, &length) != PRESENT ||
	    (int64_t)length < 0)
		return value_fail(focus, "@ needs a count on its right");
	if (!first.in_memory && !first.absence)
		return value_fail(focus, "@ needs a value in memory on its left");
	return value_part(focus, first, type_array(focus->catalog, first.type, length), 0);
}

/* The base class of object that has this name. Types are described anew in each unit. */
static bool find_base(struct focus *focus, struct value object, const struct type *base, int *steps,
		      struct value *out)
{
	Dwarf_Die wanted = base->die, own = object.type->die;

	if (strcmp(catalog_qualified_name(focus->catalog, &own) ?: "",
		   catalog_qualified_name(focus->catalog, &wanted) ?: "?") == 0) {
		*out = object;
		return true;
	}
	for (struct member member = { 0 }; type_next_member(focus->catalog, object.type, &member);)
		if (member.is_base && ++*steps < BASES_MAX &&
		    find_base(focus, value_member(focus, object, &member), base, steps, out))
			return true;
	return false;
}

/* A cast along a line of inheritance moves the pointer to that part of the object. */
static struct value cast_pointer(struct focus *focus, const struct type *from,
				 const struct type *to, uint64_t address)
{
	struct value base;
	int steps = 0;

	if (address && from->target->kind == TYPE_RECORD && to->target->kind == TYPE_RECORD) {
		if (find_base(focus, value_at(focus, from->target, address), to->target, &steps,
			      &base)) {
			if (base.absence)
				return value_lacking(to, &base, base.absence);
			address = base.address;
		} else if (find_base(focus, value_at(focus, to->target, address), from->target,
				     &steps, &base)) {
			if (base.absence)
				return value_lacking(to, &base, ABSENT_UNSUPPORTED);
			address -= base.address - address;
		}
	}
	return value_from_integer(focus, to, address);
}

struct value value_cast(struct focus *focus, struct value value, const struct type *type)
{
	struct operand number = { 0 };

	type = type_complete(focus->catalog, type);
	if (is_untyped(&value))
		return value_part(focus, value, type, 0);
	if (!is_scalar(type))
		return value_fail(focus, "casts go to numbers and pointers: write *(%s)&VALUE",
				  type_name(focus->catalog, type_pointer(focus->catalog, type)));
	value = type->kind == TYPE_BOOLEAN ? value_truth(focus, value) : value_decay(focus, value);
	if (!require_scalar(focus, &value))
		return value_void(focus);
	enum absence absence = load(focus, &value, type, &number);

	if (absence)
		return value_lacking(type, &value, absence);
	if (type->kind == TYPE_POINTER && value.type->kind == TYPE_POINTER)
		return cast_pointer(focus, value.type, type, number.bits);
	return value_from_integer(focus, type, number.bits);
}
