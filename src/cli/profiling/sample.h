/* What the commands that run the sampler share: its flags. */
#pragma once

#include "cli/many/roster.h"

/* clang-format off */
#define SAMPLING_FLAGS                                                                            \
	{ "rate", 0, FLAG_COUNT, "HZ", "how many times a second to sample (100)", NULL },         \
	{ "duration", 0, FLAG_DURATION, "DURATION",                                               \
	  "how long to go on (until Ctrl-C, or until the process ends)", NULL },                  \
	{ "backend", 0, FLAG_CHOICE, "BACKEND",                                                   \
	  "perf never stops a running thread; poll needs only ptrace", backend_names }
/* clang-format on */

/* From those and the shared flags. */
struct error *sample_read_options(const struct session *session, const struct arguments *args,
				  struct sampler_options *out);
