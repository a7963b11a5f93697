/* A change of state, which nearly every line of a recording is. */
#pragma once

#include "profile/timeline.h"

#include <jansson.h>

struct state_line {
	uint64_t time_us, tid;
	struct state state;
};

#define STATE_LINE_SIZE 160

/* The text ends with a newline. */
void state_line_write(const struct state_line *line, char text[STATE_LINE_SIZE]);

/*
 * Reads a line that is just as state_line_write gives it, in a tenth of the time that a JSON parser
 * takes. A NUL ends text, at the line's end or later.
 */
bool state_line_read(const char *text, struct state_line *out);

/* Reads any other. False if it is damaged. */
bool state_line_from_json(const json_t *record, struct state_line *out);
