/* Outliving a file that is truncated while it is mapped. */
#pragma once

#include "base/warnings.h"

/*
 * From now on, what such a file has lost reads as zeros, where it would raise SIGBUS. Any other
 * SIGBUS calls before_dying.
 */
void mapped_files_guard(void (*before_dying)(void));

/* Adds a warning if that has happened since the last call. */
void mapped_files_report(struct warnings *warnings);
