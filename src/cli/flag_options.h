/* A command's flags as argp takes them, for parsing and for --help. */
#pragma once

#include "cli/command.h"

#include <argp.h>

/* argp's keys for the flags that have no letter start here. */
#define FIRST_LONG_KEY 0x100

struct flag_options {
	size_t count;
	const struct flag *flags[COMMAND_FLAGS_MAX];
	struct argp_option options[COMMAND_FLAGS_MAX + 2]; /* one per flag, then --help */
};

void flag_options_make(const struct command *command, bool in_shell, struct flag_options *out);
