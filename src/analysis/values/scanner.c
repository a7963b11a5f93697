/* Scanning an expression's punctuation, names and literals. */
#include "analysis/values/scanner.h"

#include <ctype.h>
#include <errno.h>

#define QUOTED_CONTEXT 20

char scan_peek(struct scanner *scanner)
{
	scanner->at += strspn(scanner->at, " \t\r\n");
	return (char)(scanner->focus->error ? '\0' : *scanner->at);
}

bool scan_text(struct scanner *scanner, const char *text)
{
	if (!scan_peek(scanner) || strncmp(scanner->at, text, strlen(text)) != 0)
		return false;
	scanner->at += strlen(text);
	return true;
}

struct value scan_fail(struct scanner *scanner, const char *wanted)
{
	if (!scan_peek(scanner))
		return value_fail(scanner->focus, "the expression ends where %s should be", wanted);
	return value_fail(scanner->focus, "expected %s at \"%.*s\"", wanted, QUOTED_CONTEXT,
			  scanner->at);
}

void scan_expect(struct scanner *scanner, const char *text)
{
	if (!scan_text(scanner, text))
		scan_fail(scanner, text);
}

static bool is_letter(char c)
{
	return isalpha((unsigned char)c) || c == '_' || c & 0x80;
}

const char *scan_name(struct scanner *scanner)
{
	char first = scan_peek(scanner);
	const char *start = scanner->at, *end = start;

	if (first == '\'') {
		end = strchr(++start, '\'');
		if (!end || end == start)
			return NULL;
		scanner->at = end + 1;
	} else {
		while (first && is_letter(end[strncmp(end, "::", 2) == 0 ? 2 : 0])) {
			end += *end == ':' ? 2 : 0;
			while (is_letter(*end) || isdigit((unsigned char)*end))
				end++;
		}
		scanner->at = end;
	}
	return end > start ? focus_keep(scanner->focus, xstrndup(start, (size_t)(end - start)))
			   : NULL;
}

bool scan_keyword(struct scanner *scanner, const char *keyword)
{
	const char *start = scanner->at;

	if (scan_text(scanner, keyword) && !is_letter(*scanner->at) &&
	    !isdigit((unsigned char)*scanner->at))
		return true;
	scanner->at = start;
	return false;
}

static struct value scan_number(struct scanner *scanner)
{
	struct focus *focus = scanner->focus;
	const char *start = scanner->at;
	bool is_binary = strncasecmp(start, "0b", 2) == 0 && isdigit((unsigned char)start[2]);
	char *integer_end, *real_end;
	double real = strtod(start, &real_end);

	errno = 0;
	uint64_t number = strtoull(is_binary ? start + 2 : start, &integer_end, is_binary ? 2 : 0);

	if (real_end > integer_end && !isdigit((unsigned char)*integer_end)) {
		scanner->at = real_end + (tolower((unsigned char)*real_end) == 'f');
		return value_from_real(focus, real);
	}
	if (errno)
		return value_fail(focus, "that number doesn't fit in 64 bits");
	size_t suffix = strspn(integer_end, "uUlL");
	bool is_unsigned = strcspn(integer_end, "uU") < suffix,
	     is_long = strcspn(integer_end, "lL") < suffix;
	uint64_t size =
		is_long || number > (is_unsigned || *start == '0' ? UINT32_MAX : INT32_MAX) ? 8 : 4;

	scanner->at = integer_end + suffix;
	is_unsigned |= number >> (8 * size - 1);
	return value_from_integer(
		focus, type_basic(focus->catalog, TYPE_INTEGER, size, !is_unsigned), number);
}

/* Steps over one character of a literal, which is not its terminating NUL. */
static uint8_t unescape(const char **text)
{
	static const char letters[] = "abefnrtv", codes[] = "\a\b\033\f\n\r\t\v";
	const char *at = *text;
	bool is_escape = at[0] == '\\' && at[1];
	char digits[4] = "", *end;

	*text += 1 + is_escape;
	if (!is_escape)
		return (uint8_t)at[0];
	if (strchr(letters, at[1]))
		return (uint8_t)codes[strchr(letters, at[1]) - letters];
	bool is_hex = at[1] == 'x';

	strncat(digits, at + 1 + is_hex, is_hex ? 2 : 3);
	unsigned long code = strtoul(digits, &end, is_hex ? 16 : 8);

	if (end == digits || !isxdigit((unsigned char)*digits))
		return (uint8_t)at[1];
	*text = at + 1 + is_hex + (end - digits);
	return (uint8_t)code;
}

static struct value scan_string(struct scanner *scanner, const struct type *character)
{
	uint8_t *bytes = focus_allocate(scanner->focus, strlen(scanner->at));
	size_t length = 0;

	for (scanner->at++; *scanner->at && *scanner->at != '"';)
		bytes[length++] = unescape(&scanner->at);
	scan_expect(scanner, "\"");
	return value_from_bytes(type_array(scanner->focus->catalog, character, length + 1), bytes,
				length + 1);
}

bool scan_literal(struct scanner *scanner, struct value *out)
{
	const struct type *character = type_basic(scanner->focus->catalog, TYPE_CHARACTER, 1, true);
	char first = scan_peek(scanner);

	if (isdigit((unsigned char)first) ||
	    (first == '.' && isdigit((unsigned char)scanner->at[1]))) {
		*out = scan_number(scanner);
		return true;
	}
	if (first == '"') {
		*out = scan_string(scanner, character);
		return true;
	}
	if (first != '\'' || !scanner->at[1])
		return false;
	const char *end = scanner->at + 1;
	uint8_t code = unescape(&end);

	if (*end != '\'')
		return false;
	scanner->at = end + 1;
	*out = value_from_integer(scanner->focus, character, code);
	return true;
}
