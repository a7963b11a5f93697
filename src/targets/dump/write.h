/* Writing a frozen page log as an ELF core. */
#pragma once

#include "targets/dump/page_log.h"
#include "targets/sparse_file.h"

/* With full, the rest of the process's memory goes in too, under context's deadline and progress.
 */
struct error *dump_write(struct page_log *log, bool full, const struct target_context *context,
			 struct sparse_file *file);
