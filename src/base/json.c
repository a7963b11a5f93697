/* JSON values. */
#include "base/json.h"

#include "base/utf8.h"
#include "base/vector.h"

#include <inttypes.h>

json_t *json_text(const char *text)
{
	static const char replacement[] = "\xef\xbf\xbd";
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
