/* The folder that `watch` saves dumps in, with caps on all that it holds. */
#pragma once

#include "cli/session.h"

struct dump_folder {
	const char *path;
	uint64_t count_max, bytes_max;
};

/* Makes it if it is missing, and checks that it can be written. */
struct error *dump_folder_prepare(const struct dump_folder *folder);

/*
 * Saves a dump of t and gives its path, which the caller frees. NULL, with a warning, if that fails
 * or would pass a cap. A repeat may use only half of each cap, to leave room for what is new.
 */
char *dump_folder_save(const struct dump_folder *folder, struct session *session, struct target *t,
		       const struct look_options *options, bool is_repeat);
