/* JSON values. */
#include "base/json.h"

#include "base/utf8.h"
#include "base/vector.h"

#include <inttypes.h>

#define BYTES_SUFFIX "_bytes"

static const char replacement[] = "\xef\xbf\xbd";

json_t *json_text(const char *text)
{
	json_t *valid = text ? json_string(text) : json_null();

	if (valid || !text)
		return valid;

	SCOPED(memory_drop) char *mended = xmalloc(strlen(text) * strlen(replacement) + 1);
	char *end = mended;

	for (size_t length; *text; text += length ?: 1) {
		uint32_t character;

		length = utf8_decode(text, &character);
		end = length ? mempcpy(end, text, length) : stpcpy(end, replacement);
	}
	return json_stringn(mended, (size_t)(end - mended));
}

json_t *json_set_path(json_t *object, const char *key, const char *path)
{
	json_t *text = json_text(path);
	bool was_mended = path && strcmp(json_string_value(text) ?: path, path) != 0;

	json_object_set_new(object, key, text);
	if (!was_mended)
		return object;

	SCOPED(memory_drop) char *name = concat(key, BYTES_SUFFIX, NULL);
	SCOPED(memory_drop) char *hex = xmalloc(2 * strlen(path) + 1);

	for (size_t i = 0; path[i]; i++)
		snprintf(hex + 2 * i, 3, "%02x", (unsigned char)path[i]);
	json_object_set_new(object, name, json_string(hex));
	return object;
}

json_t *json_address(uint64_t address)
{
	return json_sprintf("0x%" PRIx64, address);
}

json_t *json_known(int64_t number)
{
	return number ? json_integer(number) : json_null();
}

const char *member_text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

const char *member_path(const json_t *object, const char *key, struct map *strings)
{
	const char *text = member_text(object, key);

	if (!text || !strstr(text, replacement))
		return text;

	SCOPED(memory_drop) char *name = concat(key, BYTES_SUFFIX, NULL);
	const char *hex = member_text(object, name) ?: "";
	size_t digits = strspn(hex, "0123456789abcdefABCDEF");

	if (!digits || digits % 2 || hex[digits])
		return text;

	SCOPED(memory_drop) char *path = xcalloc(digits / 2 + 1, 1);

	for (size_t i = 0; i < digits; i += 2)
		path[i / 2] = (char)strtoul((char[]){ hex[i], hex[i + 1], 0 }, NULL, 16);
	return map_intern(strings, path);
}

bool member_flag(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	return json_is_true(value);
}

int64_t member_integer(const json_t *object, const char *key)
{
	double value = json_number_value(json_object_get(object, key));

	return (int64_t)MAX(MIN(value, 1e15), -1e15);
}
