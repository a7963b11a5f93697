/* Writing JSON documents, one to a line. */
#pragma once

#include "base/json.h"
#include "base/warnings.h"
#include "output/sink.h"

json_t *json_warnings(const struct warnings *warnings);

/* Writes value on one line, ends the line and releases value. */
void json_print(struct sink *sink, json_t *value);

/*
 * For a document with an array too large to build. The first writes the members of head and opens
 * the array; the caller writes its items, with commas between; the last closes it, writes the
 * members of tail and ends the line. Each releases its object, which must not be empty.
 */
void json_open_array(struct sink *sink, json_t *head, const char *key);
void json_close_array(struct sink *sink, json_t *tail);

/* The text of value, which it releases. The caller frees the text. */
char *json_render(json_t *value);
