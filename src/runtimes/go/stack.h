/* One goroutine as it was read: its g, its stack and the frames on that. Private to this folder. */
#pragma once

#include "runtimes/go/go.h"

enum go_status {
	STATUS_NEW = 0,
	STATUS_READY = 1,
	STATUS_RUNNING = 2,
	STATUS_SYSCALL = 3,
	STATUS_WAITING = 4,
	STATUS_DEAD = 6,
	STATUS_COPYING = 8, /* its stack is being moved */
	STATUS_PREEMPTED = 9,
	STATUS_LEAKED = 10,
	STATUS_DEAD_EXTRA = 11,
};

struct goroutine {
	uint64_t address, id;
	enum go_status status;
	uint64_t low, high;    /* of its stack */
	uint64_t pc, sp, link; /* as saved; stale while it runs */
	uint64_t m, locked_m, waiting, defers, creator, start;
	uint64_t waiting_since; /* on CLOCK_MONOTONIC; 0 if no collection has seen it wait */
	uint64_t fingerprint;   /* changes once it has run */
};

/* bytes are those of the whole g. */
struct goroutine goroutine_decode(const struct go *go, uint64_t address, const uint8_t *bytes);

/* One by itself, through the cache of pages. */
bool goroutine_read(struct go *go, uint64_t address, struct goroutine *out);

static inline bool goroutine_is_alive(const struct goroutine *goroutine)
{
	return goroutine->status != STATUS_NEW && goroutine->status != STATUS_DEAD &&
	       goroutine->status != STATUS_DEAD_EXTRA;
}

static inline bool goroutine_has_saved_frames(const struct goroutine *goroutine)
{
	return goroutine->status != STATUS_RUNNING && goroutine->status != STATUS_COPYING;
}

struct go_frame {
	const struct go_site *site;
	uint64_t sp;
};

struct go_stack {
	struct go *go;
	struct stack_copy copy; /* borrowed */
	VECTOR(struct go_frame) frames;
	enum trace_end end;
	bool has_callback; /* it was cut where C called Go */
};

/* From the copy where that covers the address. 0 if it can't be read. */
uint64_t go_stack_word(const struct go_stack *stack, uint64_t address);

/* Replaces the frames by those from the goroutine's saved registers, up to a limit. */
void go_stack_walk(struct go_stack *stack, const struct goroutine *goroutine, size_t limit);

/* A function that still needs its first argument has put it where its caller made room for it. */
uint64_t go_stack_argument(const struct go_stack *stack, size_t frame, size_t position);
