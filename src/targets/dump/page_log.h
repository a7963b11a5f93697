/*
 * A target that stands in front of a live one and keeps all that is read through it, so that a
 * dump needs no list of what to save. Once frozen, it behaves as the dump will when opened.
 */
#pragma once

#include "targets/pages.h"
#include "targets/target.h"

struct logged_page {
	uint64_t address;
	uint8_t bytes[PAGE_BYTES];
};

struct logged_descriptor {
	int fd;
	struct descriptor descriptor;
};

struct logged_id {
	pid_t inner_id, own_id;
};

struct logged_thread {
	struct thread_snapshot snapshot; /* without its stack */
	bool has_run; /* it left its sleep, or never slept, while memory was read */
	/* For other debuggers, where the register is unknown; else 0. */
	uint64_t deduced_fp, deduced_link;
};

struct logged_file {
	uint64_t start; /* of its image */
	uint64_t size;
	int fd;
};

struct page_log {
	struct target target; /* borrows all from live: free it with page_log_free only */
	struct target *live;
	struct map pages;       /* of struct logged_page */
	struct map descriptors; /* of struct logged_descriptor */
	struct map ids;         /* of struct logged_id */
	struct map threads;     /* of struct logged_thread, once frozen */
	VECTOR(struct logged_file) files;
	uint64_t file_bytes;
};

struct page_log *page_log_new(struct target *live);
void page_log_free(struct page_log *log);

static inline void page_log_drop(struct page_log **log)
{
	page_log_free(*log);
}

/* From now on a page is read from the process once at most, and threads not at all. */
void page_log_freeze(struct page_log *log, double time);

/* Gives a frozen log a thread. Its copied stack replaces whatever was read there at other times. */
struct logged_thread *page_log_add_thread(struct page_log *log,
					  const struct thread_snapshot *thread);

/* Keeps the pages from start to end, as far as they can be read. */
void page_log_keep(struct page_log *log, uint64_t start, uint64_t end);

/* Keeps the image's whole file, with its symbols and debug info. If it can't, a warning says so. */
bool page_log_keep_file(struct page_log *log, const struct image *image);
