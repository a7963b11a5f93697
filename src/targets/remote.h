/*
 * Reading a runtime's structures: many small loads, through a cache of pages. A failed load gives
 * zeros and latches `failed`, so a chain of pointers can be followed and checked once.
 */
#pragma once

#include "targets/target.h"

#define REMOTE_RECENT_PAGES 64

struct remote {
	struct target *target;
	bool failed; /* the user clears it */
	struct map pages;
	const struct page *recent[REMOTE_RECENT_PAGES]; /* by number; it spares most look-ups */
};

bool remote_read(struct remote *remote, uint64_t address, void *buffer, size_t size);

/* An unsigned integer of up to 8 bytes. */
uint64_t remote_uint(struct remote *remote, uint64_t address, size_t size);

/* Drops the cached pages, to see a live target afresh or when done, and clears `failed`. */
void remote_forget(struct remote *remote);

static inline uint8_t remote_u8(struct remote *remote, uint64_t address)
{
	return (uint8_t)remote_uint(remote, address, 1);
}

static inline uint16_t remote_u16(struct remote *remote, uint64_t address)
{
	return (uint16_t)remote_uint(remote, address, 2);
}

static inline uint32_t remote_u32(struct remote *remote, uint64_t address)
{
	return (uint32_t)remote_uint(remote, address, 4);
}

static inline uint64_t remote_u64(struct remote *remote, uint64_t address)
{
	return remote_uint(remote, address, 8);
}
