/* Errors: a fallible function returns NULL or an error that the caller owns. */
#pragma once

#include "base/memory.h"

enum error_code {
	ERROR_OS,
	ERROR_PERMISSION,
	ERROR_NOT_FOUND, /* no such file, process, thread or symbol */
	ERROR_UNMAPPED,
	ERROR_CORRUPT,
	ERROR_UNSUPPORTED,
	ERROR_LIMIT,
	ERROR_TIMEOUT,
	ERROR_USAGE,
	ERROR_BROKEN_PIPE,
};

struct error {
	enum error_code code; /* callers branch on this */
	char *message;        /* people read this: one line, the cause and then the remedy */
};

struct error *error_new(enum error_code code, const char *fmt, ...) PRINTF(2, 3);

/* "FMT: strerror(number)", with the code that fits the number. */
struct error *error_from_errno(int number, const char *fmt, ...) PRINTF(2, 3);

/* Puts "FMT: " before the message and returns cause. NULL stays NULL. */
struct error *error_wrap(struct error *cause, const char *fmt, ...) PRINTF(2, 3);

/* Puts "; FMT" after the message and returns err. NULL stays NULL. */
struct error *error_advise(struct error *err, const char *fmt, ...) PRINTF(2, 3);

void error_free(struct error *err);

static inline void error_drop(struct error **err)
{
	error_free(*err);
}
