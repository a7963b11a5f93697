/* Building and releasing errors. */
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>

static struct error *error_holding(enum error_code code, char *message)
{
	struct error *err = xmalloc(sizeof(*err));

	err->code = code;
	err->message = message;
	return err;
}

PRINTF(2, 0) static void prepend(struct error *err, const char *fmt, va_list args)
{
	SCOPED(memory_drop) char *attempt = xvasprintf(fmt, args);
	SCOPED(memory_drop) char *cause = err->message;

	err->message = xasprintf("%s: %s", attempt, cause);
}

static enum error_code code_for_errno(int number)
{
	switch (number) {
	case EPERM:
	case EACCES:
		return ERROR_PERMISSION;
	case ENOENT:
	case ESRCH:
		return ERROR_NOT_FOUND;
	case EPIPE:
		return ERROR_BROKEN_PIPE;
	default:
		return ERROR_OS;
	}
}

struct error *error_new(enum error_code code, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	struct error *err = error_holding(code, xvasprintf(fmt, args));
	va_end(args);
	return err;
}

struct error *error_from_errno(int number, const char *fmt, ...)
{
	struct error *err = error_holding(code_for_errno(number), xstrdup(strerror(number)));
	va_list args;

	va_start(args, fmt);
	prepend(err, fmt, args);
	va_end(args);
	return err;
}

struct error *error_wrap(struct error *cause, const char *fmt, ...)
{
	va_list args;

	if (!cause)
		return NULL;
	va_start(args, fmt);
	prepend(cause, fmt, args);
	va_end(args);
	return cause;
}

struct error *error_advise(struct error *err, const char *fmt, ...)
{
	va_list args;

	if (!err)
		return NULL;
	va_start(args, fmt);
	SCOPED(memory_drop) char *remedy = xvasprintf(fmt, args);
	va_end(args);
	err->message = reconcat(err->message, err->message, "; ", remedy, NULL);
	return err;
}

void error_free(struct error *err)
{
	if (err)
		free(err->message);
	free(err);
}
