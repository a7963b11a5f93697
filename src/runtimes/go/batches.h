/* Copying goroutines out of the target, a batch at a time. Private to this folder. */
#pragma once

#include "runtimes/go/stack.h"

#define BATCH_SIZE 256

/* Part of the target's memory. */
struct piece {
	uint64_t address;
	size_t size;
	uint8_t *bytes; /* NULL if it could not be read */
};

struct piece_buffer {
	uint8_t *items;
	size_t count, capacity;
};

struct batch {
	size_t count;
	struct piece records[BATCH_SIZE]; /* each one's g */
	struct goroutine goroutines[BATCH_SIZE];
	struct piece stacks[BATCH_SIZE];
	size_t unreadable; /* how many the last batch_copy left out as damaged */
	struct piece_buffer record_bytes, stack_bytes;
};

/* Copies the goroutines at the records' addresses and their stacks. Drops those that ended. */
void batch_copy(const struct go *go, struct batch *batch);

/* Reads the records again, and leaves the goroutines as they were. */
void batch_reread_records(const struct go *go, struct batch *batch);

/* Gives a list's batches in order. A second thread helps to copy a long list. */
struct batch_feed;

/* The list holds little-endian addresses, and is borrowed. */
struct batch_feed *batch_feed_new(const struct go *go, const uint64_t *list, size_t length);

/* NULL after the last. The batch is the caller's until the next call. */
struct batch *batch_feed_next(struct batch_feed *feed);

void batch_feed_free(struct batch_feed *feed);

static inline void batch_feed_drop(struct batch_feed **feed)
{
	batch_feed_free(*feed);
}
