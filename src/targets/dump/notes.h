/* Reading the notes that `sonde dump` adds to a standard core. Private to the core back end. */
#pragma once

#include "targets/core/core.h"
#include "targets/dump/format.h"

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
