/* C's operators, on values. */
#pragma once

#include "analysis/values/value.h"

/* Operators are named by the DWARF operation that does the same: DW_OP_plus, DW_OP_lt. */
struct value value_binary(struct focus *focus, uint8_t operation, struct value a, struct value b);
struct value value_unary(struct focus *focus, uint8_t operation, struct value operand);

/* Whether it isn't zero, as a bool. */
struct value value_truth(struct focus *focus, struct value value);

struct value value_dereference(struct focus *focus, struct value pointer);
struct value value_address(struct focus *focus, struct value value);
struct value value_index(struct focus *focus, struct value array, struct value index);
struct value value_cast(struct focus *focus, struct value value, const struct type *type);

/* Both `.` and `->`: as in gdb, either follows a pointer. */
struct value value_select(struct focus *focus, struct value record, const char *name);

/* first@count: the array of count values that starts with first. */
struct value value_repeat(struct focus *focus, struct value first, struct value count);

/* Fails the focus, and is false, for a symbol whose type no debug information gives. */
bool value_has_type(struct focus *focus, const struct value *value);
