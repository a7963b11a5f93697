/* Scanning the name of a type, as a cast or sizeof gives it. */
#include "analysis/values/scanner.h"

#include "analysis/values/lookup.h"

#define WORD_SIZED 0
#define DERIVATIONS_MAX 32

/* Known even where no debug information has them. */
static const struct {
	const char *name;
	enum type_kind kind;
	uint8_t size;
	bool is_signed;
} standard_types[] = {
	{ "void", TYPE_VOID, 1, false },
	{ "bool", TYPE_BOOLEAN, 1, false },
	{ "_Bool", TYPE_BOOLEAN, 1, false },
	{ "float", TYPE_FLOAT, 4, false },
	{ "double", TYPE_FLOAT, 8, false },
	{ "int8_t", TYPE_CHARACTER, 1, true },
	{ "uint8_t", TYPE_CHARACTER, 1, false },
	{ "int16_t", TYPE_INTEGER, 2, true },
	{ "uint16_t", TYPE_INTEGER, 2, false },
	{ "int32_t", TYPE_INTEGER, 4, true },
	{ "uint32_t", TYPE_INTEGER, 4, false },
	{ "int64_t", TYPE_INTEGER, 8, true },
	{ "uint64_t", TYPE_INTEGER, 8, false },
	{ "intptr_t", TYPE_INTEGER, WORD_SIZED, true },
	{ "uintptr_t", TYPE_INTEGER, WORD_SIZED, false },
	{ "ssize_t", TYPE_INTEGER, WORD_SIZED, true },
	{ "size_t", TYPE_INTEGER, WORD_SIZED, false },
};

static void skip_qualifiers(struct scanner *scanner)
{
	while (scan_keyword(scanner, "const") || scan_keyword(scanner, "volatile"))
		;
}

/* Any of C's ways to name an integer: "unsigned", "long long int". */
static const struct type *scan_integer_type(struct scanner *scanner)
{
	enum { SIGNED, UNSIGNED, CHAR, SHORT, INT, LONG, KEYWORD_COUNT };
	static const char *const keywords[] = {
		"signed", "unsigned", "char", "short", "int", "long"
	};
	struct catalog *catalog = scanner->focus->catalog;
	unsigned seen[KEYWORD_COUNT] = { 0 }, total = 0;

	for (int i = 0; i < KEYWORD_COUNT; i++)
		if (scan_keyword(scanner, keywords[i])) {
			seen[i]++;
			total++;
			i = -1;
		}
	if (total == 0)
		return NULL;
	if (seen[LONG] && scan_keyword(scanner, "double"))
		return type_basic(catalog, TYPE_FLOAT, catalog->word_size == 4 ? 12 : 16, false);
	if (seen[CHAR])
		return type_basic(catalog, TYPE_CHARACTER, 1, !seen[UNSIGNED]);
	unsigned size = seen[SHORT] ? 2 : seen[LONG] > 1 ? 8 : seen[LONG] ? catalog->word_size : 4;

	return type_basic(catalog, TYPE_INTEGER, size, !seen[UNSIGNED]);
}

static const struct type *scan_named_type(struct scanner *scanner)
{
	struct focus *focus = scanner->focus;
	bool is_tag = scan_keyword(scanner, "struct") || scan_keyword(scanner, "union") ||
		      scan_keyword(scanner, "enum") || scan_keyword(scanner, "class");
	const char *name = scan_name(scanner);
	struct meaning meaning;

	for (size_t i = 0; name && !is_tag && i < ARRAY_SIZE(standard_types); i++)
		if (strcmp(name, standard_types[i].name) == 0)
			return type_basic(focus->catalog, standard_types[i].kind,
					  standard_types[i].size ?: focus->catalog->word_size,
					  standard_types[i].is_signed);
	if (name && ((!is_tag && lookup_name(focus, NAMES_ORDINARY, name, &meaning)) ||
		     lookup_name(focus, NAMES_TAGS, name, &meaning)))
		return meaning.type;
	if (is_tag)
		focus_fail(focus, "no debug information has a struct, union or enum named \"%s\"",
			   name ?: "");
	return NULL;
}

static const struct type *scan_pointers(struct scanner *scanner, const struct type *type)
{
	skip_qualifiers(scanner);
	for (int i = 0; i < DERIVATIONS_MAX && scan_text(scanner, "*"); i++) {
		type = type_pointer(scanner->focus->catalog, type);
		skip_qualifiers(scanner);
	}
	return type;
}

static const struct type *scan_dimensions(struct scanner *scanner, const struct type *element,
					  int depth)
{
	struct value length;
	uint64_t count = COUNT_UNKNOWN;

	if (depth > DERIVATIONS_MAX || !scan_text(scanner, "["))
		return element;
	if (!scan_literal(scanner, &length) || !type_is_integral(length.type))
		scan_fail(scanner, "an array's length");
	else
		value_integer(scanner->focus, &length, &count);
	scan_expect(scanner, "]");
	return type_array(scanner->focus->catalog, scan_dimensions(scanner, element, depth + 1),
			  count);
}

const struct type *scan_type(struct scanner *scanner)
{
	const char *start = scanner->at;

	skip_qualifiers(scanner);
	const struct type *type = scan_integer_type(scanner) ?: scan_named_type(scanner);

	if (!type) {
		scanner->at = start;
		return NULL;
	}
	type = scan_pointers(scanner, type);
	if (!scan_text(scanner, "("))
		return scan_dimensions(scanner, type, 0);
	scan_expect(scanner, "*");
	scan_expect(scanner, ")");
	return type_pointer(scanner->focus->catalog, scan_dimensions(scanner, type, 0));
}
