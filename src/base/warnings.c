/* The list of warnings. */
#include "base/warnings.h"

#include <stdarg.h>

/* A hostile target could otherwise earn a warning for every module or thread that it invents. */
#define WARNINGS_MAX 1000

void warnings_add(struct warnings *warnings, const char *code, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	SCOPED(memory_drop) char *message = xvasprintf(fmt, args);
	va_end(args);
	if (warnings->list.count >= WARNINGS_MAX ||
	    map_find(&warnings->texts, message, strlen(message)))
		return;
	vector_push(&warnings->list, (struct warning){ map_intern(&warnings->texts, code),
						       map_intern(&warnings->texts, message) });
}

void warnings_clear(struct warnings *warnings)
{
	vector_free(&warnings->list);
	map_free(&warnings->texts);
}
