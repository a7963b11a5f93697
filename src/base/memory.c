/* xasprintf and xvasprintf, in place of libiberty's, which crash on "%zu %s". */
#include "base/memory.h"

#include <stdarg.h>
#include <stdio.h>

char *xvasprintf(const char *fmt, va_list args)
{
	char *text;

	if (vasprintf(&text, fmt, args) < 0)
		xmalloc_failed(strlen(fmt));
	return text;
}

char *xasprintf(const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	char *text = xvasprintf(fmt, args);
	va_end(args);
	return text;
}
