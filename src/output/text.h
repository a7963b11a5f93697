/* A sentence that is built up piece by piece, for both a sink and JSON. A zeroed text is empty. */
#pragma once

#include "base/memory.h"

struct text {
	char *chars;
	size_t length;
};

void text_add(struct text *text, const char *fmt, ...) PRINTF(2, 3);

/* Gives the string, which the caller frees, and leaves the text empty. */
char *text_take(struct text *text);
