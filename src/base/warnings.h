/* Warnings: what went wrong without ending the work. cli/ prints them and JSON carries them. */
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "base/warning_codes.h"

struct warning {
	const char *code; /* stable, for scripts: "truncated-core" */
	const char *message;
};

struct warnings {
	VECTOR(struct warning) list;
	struct map texts;
};

/* A message that is there already is not added again. Not thread-safe. */
void warnings_add(struct warnings *warnings, enum warning_code code, const char *fmt, ...)
	PRINTF(3, 4);

/* Adds one that was made elsewhere. A later release may have stored a code that this one lacks. */
void warnings_repeat(struct warnings *warnings, struct warning warning);

const char *warning_code_name(enum warning_code code);
bool warning_is(const struct warning *warning, enum warning_code code);

/* Whether it says that a module's files are missing or unfit on the host that gave it. */
bool warning_is_about_files(const struct warning *warning);

/* Whether it says that sonde may have changed what a target does. */
bool warning_is_about_harm(const struct warning *warning);

/* Leaves the list empty and usable. */
void warnings_clear(struct warnings *warnings);
