/* Where a recording goes. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdio.h>

struct destination {
	const char *path; /* NULL for an unnamed file, "-" for standard output */
	FILE *file;
	bool created;
};

/* An existing file keeps its contents until there is something to put in their place. */
struct error *destination_open(struct destination *destination);
struct error *destination_empty(const struct destination *destination);

bool destination_is_standard_output(const struct destination *destination);
void destination_release(struct destination *destination);
