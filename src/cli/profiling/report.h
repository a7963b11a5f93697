/* The report, for `sample` to print when it has no file to keep. */
#pragma once

#include "cli/session.h"

/*
 * Prints the report of the recording that stream holds from its current position, as
 * text or with --json. Of args it reads --view, --top and the shared flags. The caller closes the
 * stream.
 */
struct error *report_print_recording(struct session *session, const struct arguments *args,
				     FILE *stream);
