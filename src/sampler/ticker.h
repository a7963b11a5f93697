/* When a sampler's ticks fall: at a mean rate, but at random, so that no loop locks step with it.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ticker {
	uint64_t interval_ns;
	uint64_t due; /* when the next tick should come */
	uint64_t taken, missed;
	unsigned short random_state[3];
};

/* The first tick is due at start. */
struct ticker ticker_start(unsigned rate_hz, uint64_t start);

/* Notes that the tick that was due came at now, and sets the next. */
void ticker_advance(struct ticker *ticker, uint64_t now);

/*
 * Asks the kernel to wake the calling thread on time even when every CPU is busy, or takes that
 * back. It gains no more CPU time by it, and needs no privilege.
 */
void ticker_ask_punctuality(bool wanted);
