/*
 * Without a library's debug file its inner functions have no names. The exported function that was
 * called stands for them, since "[libc.so.6]" tells a reader nothing.
 */
#pragma once

#include "arch/instruction.h"
#include "frames/trace.h"

/* Starts zeroed. */
struct stand_ins {
	struct map imports; /* of const struct location *, by call and library */
	struct decoder *decoder;
	bool tried_decoder;
};

/*
 * The function of library that caller called through its imports; NULL if that can't be told.
 * It has left no frame of its own where it is chosen at load time, as memcpy is, or ends in a jump.
 */
const struct location *stand_in_imported(struct stand_ins *stand_ins, const struct arch *arch,
					 struct location_pool *pool, const struct frame *caller,
					 struct module *library);

void stand_ins_release(struct stand_ins *stand_ins);
