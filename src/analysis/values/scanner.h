/* The words of an expression: punctuation, names, literals and the names of types. */
#pragma once

#include "analysis/values/value.h"

/* Each scan_* skips spaces, and moves on only if it finds what it is after. */
struct scanner {
	struct focus *focus;
	const char *at;
};

/* The next character, or 0 at the end and once the focus has failed. */
char scan_peek(struct scanner *scanner);

bool scan_text(struct scanner *scanner, const char *text);

/* Fails the focus with what was wanted, and what stands there instead. */
struct value scan_fail(struct scanner *scanner, const char *wanted);
void scan_expect(struct scanner *scanner, const char *text);

/* An identifier with any "::" in it, or any text in single quotes. NULL if there is none. */
const char *scan_name(struct scanner *scanner);
bool scan_keyword(struct scanner *scanner, const char *keyword);

/* A number, a character or a string. */
bool scan_literal(struct scanner *scanner, struct value *out);

/* A type as a cast names it, or NULL. */
const struct type *scan_type(struct scanner *scanner);
