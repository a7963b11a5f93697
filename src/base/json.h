/* How sonde writes and reads text, addresses and unknowns in any JSON, over Jansson. */
#pragma once

#include "base/map.h"

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* A string with any invalid UTF-8 replaced by U+FFFD; null for NULL. */
json_t *json_text(const char *text);

/*
 * Sets key to json_text(path). A path must lead to its file again, so where bytes were replaced,
 * KEY_bytes gets them all in hex. Gives object.
 */
json_t *json_set_path(json_t *object, const char *key, const char *path);

/* A hex string. */
json_t *json_address(uint64_t address);

/* null for 0, which is how unknown ids and lines are held. */
json_t *json_known(int64_t number);

/* A member of an object; NULL, false or 0 if it is absent or of another type. */
const char *member_text(const json_t *object, const char *key);
bool member_flag(const json_t *object, const char *key);

/* What json_set_path was given, valid while both object and strings are; or NULL. */
const char *member_path(const json_t *object, const char *key, struct map *strings);

/* Also from a real, which is how some tools write an integer back. Clamped to +-10^15. */
int64_t member_integer(const json_t *object, const char *key);
