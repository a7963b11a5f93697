/* Gathering what a dump holds: whatever a look and `why` read, and the little more that gdb needs.
 */
#pragma once

#include "inspect/inspector.h"
#include "targets/dump/page_log.h"

/* Looks at the log's process as options say, and leaves the log frozen and ready to be written. */
struct error *dump_gather(struct page_log *log, const struct look_options *options,
			  bool *cut_short);
