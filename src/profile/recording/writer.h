/* Writing a recording, as doc/reference/recording-format.md describes it. */
#pragma once

#include "profile/span_sink.h"

#include <stdio.h>

/* Borrows file, and warnings, which it copies to the file as they come. */
struct span_sink *recording_writer_new(FILE *file, enum symbol_level symbols,
				       const struct warnings *warnings);

/*
 * Adds the source lines, which would take too long between ticks, ends the recording and frees the
 * writer. An error is one of writing: the file then holds what came before.
 */
struct error *recording_writer_finish(struct span_sink *sink, const struct sampling_totals *totals);
