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
