/* A command line, made to fit a row. */
#pragma once

#include <stddef.h>

/*
 * Without the program's folder, and with its middle left out if it has more than so many bytes: a
 * server puts its state at the end, and an interpreter its script. The caller frees it.
 */
char *command_line_shorten(const char *command, size_t limit);
