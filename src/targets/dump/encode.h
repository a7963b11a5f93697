/* The notes of a dump: the standard ones, which gdb reads, and sonde's own. */
#pragma once

#include "targets/dump/page_log.h"

struct note_bytes {
	uint8_t *items;
	size_t count, capacity;
};

/* The note segment for a frozen log. The caller frees it. */
struct note_bytes dump_encode_notes(struct page_log *log);
