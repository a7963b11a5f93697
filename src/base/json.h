/* How sonde writes text, addresses and unknowns in any JSON, over Jansson. */
#pragma once

#include <jansson.h>
#include <stdint.h>

/* A string with any invalid UTF-8 replaced by U+FFFD; null for NULL. */
json_t *json_text(const char *text);

/* A hex string. */
json_t *json_address(uint64_t address);

/* null for 0, which is how unknown ids and lines are held. */
json_t *json_known(int64_t number);
