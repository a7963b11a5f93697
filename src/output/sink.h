/*
 * Where text goes. All that is printed through it is escaped, control characters and invalid UTF-8
 * alike, so that no name from a target can drive the terminal. Only sink_end_line ends a line.
 */
#pragma once

#include "base/memory.h"

#include <stdbool.h>
#include <stdio.h>

enum style {
	STYLE_PLAIN,
	STYLE_HEADING,
	STYLE_FUNCTION,
	STYLE_SOURCE,
	STYLE_DIM,
	STYLE_WARNING,
	STYLE_ALARM,
};

struct sink {
	FILE *file;
	bool is_terminal;
	bool color;
	size_t width;  /* the terminal's, or a default */
	size_t column; /* kept by the sink */
};

void sink_print(struct sink *sink, enum style style, const char *fmt, ...) PRINTF(3, 4);
void sink_end_line(struct sink *sink);

/* sink_print and then sink_end_line. */
void sink_line(struct sink *sink, enum style style, const char *fmt, ...) PRINTF(3, 4);

/* On a terminal, cuts a text that takes more than so many columns. */
void sink_print_within(struct sink *sink, enum style style, const char *text, size_t columns);

/* Adds spaces up to column, and at least one if the line has anything on it. */
void sink_pad(struct sink *sink, size_t column);

/* The columns that text takes once escaped. */
size_t sink_text_width(const char *text);

/* A stream that collects what is written in *text, which the caller frees after closing it. */
FILE *memory_stream_open(char **text, size_t *size);

/* Whether a sink would print text as it is, with nothing escaped. */
bool sink_text_is_plain(const char *text);

/* "" or "s". */
static inline const char *plural(size_t count)
{
	return count == 1 ? "" : "s";
}

/* "" or "es". */
static inline const char *plural_es(size_t count)
{
	return count == 1 ? "" : "es";
}
