/* Turning a runtime's strings into UTF-8. */
#pragma once

#include "base/cursor.h"

/*
 * Converts code units of 1 (Latin-1), 2 or 4 bytes. Surrogate pairs are joined; a NUL, or a unit
 * that is no character, becomes U+FFFD. The caller frees the result.
 */
char *unicode_to_utf8(struct cursor units, size_t unit_size);
