/* Warnings: what went wrong without ending the work. cli/ prints them and JSON carries them. */
#pragma once

#include "base/map.h"
#include "base/vector.h"

struct warning {
	const char *code; /* stable, for scripts: "truncated-core" */
	const char *message;
};

struct warnings {
	VECTOR(struct warning) list;
	struct map texts;
};

/* A message that is there already is not added again. Not thread-safe. */
void warnings_add(struct warnings *warnings, const char *code, const char *fmt, ...) PRINTF(3, 4);

/* Leaves the list empty and usable. */
void warnings_clear(struct warnings *warnings);
