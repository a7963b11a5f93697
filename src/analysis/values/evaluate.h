/* Evaluating the C expressions that a user types. Nothing is written and no code is run. */
#pragma once

#include "analysis/values/value.h"

#define EXPRESSION_LENGTH_MAX 4096
#define EXPRESSION_DEPTH_MAX 100

/* The value may be absent, which is no error. */
struct error *evaluate(struct focus *focus, const char *expression, struct value *out);

/* The type that text names, or that of the expression which it is. */
struct error *evaluate_type(struct focus *focus, const char *text, const struct type **out);

/* The address that an expression gives: a number, a pointer, or where an array or struct is. */
struct error *evaluate_address(struct focus *focus, const char *expression, uint64_t *out);

/* Says why a value that is needed is absent. */
struct error *absence_error(enum absence absence, uint64_t address);
