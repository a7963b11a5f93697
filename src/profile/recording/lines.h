/* A recording's lines as JSON objects, which can be gone through twice even from a pipe. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

struct recording_lines {
	FILE *stream;
	FILE *copy; /* owned: where the first pass keeps what a pipe gave */
	off_t start;
	char *buffer;
	char *text; /* the line in hand, then the unread text, then a NUL */
	size_t length, unread, number;
	bool was_interrupted;
};

struct error *recording_lines_open(struct recording_lines *lines, FILE *stream);
void recording_lines_close(struct recording_lines *lines);

/* Steps to the next line that isn't blank. False at the end. */
bool recording_lines_next(struct recording_lines *lines);

bool recording_lines_is_too_long(const struct recording_lines *lines);

/* The line in hand, which the caller releases; NULL unless it is a JSON object. */
json_t *recording_lines_parse(const struct recording_lines *lines);

/* Whether the line in hand lacks its end, as the last of a file that was cut off does. */
bool recording_lines_is_partial(const struct recording_lines *lines);

/* Goes back to the first line, once the last has been read. */
struct error *recording_lines_rewind(struct recording_lines *lines);
