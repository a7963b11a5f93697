/*
 * Reading a runtime's structures: many small loads, through a cache of pages. A failed load gives
 * zeros and latches `failed`, so a chain of pointers can be followed and checked once.
 */
#pragma once

#include "targets/pages.h"
#include "targets/target.h"

#define REMOTE_RECENT_PAGES 256

struct remote_page {
	uint64_t start;
	size_t size; /* how much could be read */
	const uint8_t *bytes;
};

struct remote {
	struct target *target;
	bool failed;      /* the user clears it */
	bool is_sweeping; /* the user sets it while going through much memory once, mostly in order
			   */
	struct map pages;
	VECTOR(uint8_t *) blocks;                       /* owned: the room for the pages' bytes */
	size_t pages_taken;                             /* of that room */
	struct remote_page recent[REMOTE_RECENT_PAGES]; /* by number; it spares most look-ups */
};

bool remote_read(struct remote *remote, uint64_t address, void *buffer, size_t size);

static inline struct remote_page *remote_recent(struct remote *remote, uint64_t address)
{
	return &remote->recent[address / PAGE_BYTES % REMOTE_RECENT_PAGES];
}

/* remote_uint's way when the page is not at hand. */
uint64_t remote_load_uint(struct remote *remote, uint64_t address, size_t size);

/* An unsigned integer of up to 8 bytes. */
static inline uint64_t remote_uint(struct remote *remote, uint64_t address, size_t size)
{
	const struct remote_page *page = remote_recent(remote, address);
	size_t within = address % PAGE_BYTES;
	uint64_t value;

	if (page->start != address - within || within + sizeof(value) > page->size ||
	    size - 1 >= sizeof(value))
		return remote_load_uint(remote, address, size);
	memcpy(&value, page->bytes + within, sizeof(value));
	return le64toh(value) & UINT64_MAX >> 8 * (sizeof(value) - size);
}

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
