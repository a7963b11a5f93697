/* Reading what a task waits for. */
#pragma once

#include "runtimes/runtimes.h"

/* Caches what many threads share, such as descriptors, until it is freed. */
struct wait_decoder;

struct wait_decoder *wait_decoder_new(struct runtimes *runtimes, enum symbol_level level);
void wait_decoder_free(struct wait_decoder *decoder);

static inline void wait_decoder_drop(struct wait_decoder **decoder)
{
	wait_decoder_free(*decoder);
}

/* Call before each later look or tick: forgets owners and descriptors, and keeps what code is. */
void wait_decoder_begin(struct wait_decoder *decoder);

/* Finds the owners that the target's own memory tells of. The trace need not be named. */
struct wait wait_decode(struct wait_decoder *decoder, const struct task *task);

/*
 * The kind and idleness of a wait that is known only by the names in its stack. The kernel's frames
 * may come first, with no module. WAIT_OTHER, and blocked, where the names don't tell.
 */
struct wait wait_from_trace(const struct trace *trace);
