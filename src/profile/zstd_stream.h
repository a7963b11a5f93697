/* A stream of what another holds compressed with zstd. */
#pragma once

#include "base/warnings.h"

#include <stdio.h>

/*
 * Borrows packed. The result can't seek, and ends with a warning where the data is damaged. NULL
 * with errno on failure.
 */
FILE *zstd_stream_open(FILE *packed, struct warnings *warnings);
