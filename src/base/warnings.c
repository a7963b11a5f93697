/* The list of warnings. */
#include "base/warnings.h"

#include <stdarg.h>

/*
 * A hostile target could otherwise earn a warning for every module or thread that it invents. Those
 * about harm have as much room again, so that the others can't crowd them out.
 */
#define WARNINGS_MAX 1000

#define WARNING_ROW(constant, name, about_files) [constant] = { name, about_files },
static const struct {
	const char *name;
	bool about_files;
} codes[] = { WARNING_CODES(WARNING_ROW) };

static void keep(struct warnings *warnings, struct warning warning)
{
	if (!map_find(&warnings->texts, warning.message, strlen(warning.message)))
		vector_push(&warnings->list,
			    (struct warning){ map_intern(&warnings->texts, warning.code),
					      map_intern(&warnings->texts, warning.message) });
}

void warnings_repeat(struct warnings *warnings, struct warning warning)
{
	size_t room = warning_is_about_harm(&warning) ? 2 * WARNINGS_MAX : WARNINGS_MAX;

	if (warnings->list.count < room)
		keep(warnings, warning);
	else if (!map_find(&warnings->texts, warning.message, strlen(warning.message)))
		keep(warnings,
		     (struct warning){ codes[WARNING_TOO_MANY_WARNINGS].name,
				       "there are too many warnings, so some are left out" });
}

void warnings_add(struct warnings *warnings, enum warning_code code, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	SCOPED(memory_drop) char *message = xvasprintf(fmt, args);
	va_end(args);
	warnings_repeat(warnings, (struct warning){ codes[code].name, message });
}

const char *warning_code_name(enum warning_code code)
{
	return codes[code].name;
}

bool warning_is(const struct warning *warning, enum warning_code code)
{
	return strcmp(warning->code, codes[code].name) == 0;
}

bool warning_is_about_files(const struct warning *warning)
{
	for (size_t code = 0; code < ARRAY_SIZE(codes); code++)
		if (warning_is(warning, (enum warning_code)code))
			return codes[code].about_files;
	return false;
}

bool warning_is_about_harm(const struct warning *warning)
{
	return warning_is(warning, WARNING_DISTURBED) || warning_is(warning, WARNING_RESTARTED);
}

void warnings_clear(struct warnings *warnings)
{
	vector_free(&warnings->list);
	map_free(&warnings->texts);
}
