/* Values that were read from a target, as text and as JSON. */
#pragma once

#include "analysis/values/reading.h"
#include "output/json.h"

/* The letters of gdb's `print/x`. 0 stands for each type's natural form. */
#define READING_FORMATS "xduotcasz"
#define FORMAT_PADDED_BINARY 'T'

/* On one line, which the caller frees. */
char *reading_text(const struct reading *reading, char format);

/* "name = value". On a terminal, one that doesn't fit goes on with a member to a line. */
void reading_print(struct sink *sink, struct catalog *catalog, const struct reading *reading,
		   char format, size_t indent);

json_t *reading_json(struct catalog *catalog, const struct reading *reading, char format);

/* A line, or an array's entry, for each variable in a list. */
void readings_print(struct sink *sink, struct catalog *catalog, const struct reading *list,
		    size_t indent);
json_t *readings_json(struct catalog *catalog, const struct reading *list);

/* A type with its typedefs resolved, and its struct, union or enum defined. */
void type_print(struct sink *sink, struct catalog *catalog, const struct type *type);
json_t *type_json(struct catalog *catalog, const struct type *type);
