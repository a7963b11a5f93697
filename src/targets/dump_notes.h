/*
 * The notes that `sonde dump` adds to a standard core; doc/cores.md gives their layout. A later
 * release may add types, and fields at the end of a note, without raising the version.
 */
#pragma once

#include "targets/core.h"

#define DUMP_NOTE_OWNER "SONDE"
#define DUMP_VERSION 1

/* gdb goes by a note's type whatever its owner, so these stay clear of the standard ones. */
enum dump_note_type {
	DUMP_NOTE_PROCESS = 0x534e4401,
	DUMP_NOTE_THREAD,
	DUMP_NOTE_MAPPING,
	DUMP_NOTE_DESCRIPTOR,
	DUMP_NOTE_OWN_ID,
};

enum {
	DUMP_THREAD_IN_CALL = 1,
	DUMP_THREAD_CPU_KNOWN = 2,
	DUMP_THREAD_DISTURBED = 4,
	DUMP_THREAD_HAS_RUN = 8
};
enum { DUMP_MAPPING_DELETED = 1, DUMP_MAPPING_SHARED = 2 };

struct dumped_thread {
	struct thread_snapshot snapshot; /* less the registers' values */
	bool has_run;                    /* between its capture and the saving of memory */
};

/* Takes in one note. thread is that of the last NT_PRSTATUS, or NULL. */
struct error *dump_note_take(struct core *core, struct core_thread *thread, uint32_t type,
			     struct cursor note);

/* Completes a snapshot that holds the registers of the thread's NT_PRSTATUS. */
void dumped_thread_apply(const struct dumped_thread *dumped, struct thread_snapshot *snapshot);

void dumped_thread_free(struct dumped_thread *dumped);
