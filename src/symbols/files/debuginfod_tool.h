/* Fetching through the program debuginfod-find, for a static sonde, which can't load the library.
 */
#pragma once

#include "base/error.h"
#include "symbols/files/build_id.h"

/*
 * kind is "debuginfo" or "executable", and patience is how long a server may stay silent. Gives
 * the cached file's path, which the caller frees, or leaves *path alone if no server has the file.
 */
struct error *debuginfod_tool_fetch(const char *kind, const struct build_id *id, uint64_t patience,
				    uint64_t deadline, char **path);
