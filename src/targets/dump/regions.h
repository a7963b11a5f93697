/* Which of a live process's memory a full dump may read, and which it need not. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <sys/types.h>

struct region {
	uint64_t start, end;
	bool zero_until_touched; /* private, anonymous memory */
};

struct region_list {
	struct region *items;
	size_t count, capacity;
};

/* The readable mappings, in ascending order, less devices and what the process keeps from cores. */
struct error *regions_list(pid_t tid, struct region_list *out);

/* Gives a descriptor for regions_measure, or -1. */
int regions_open_pagemap(pid_t tid);

/*
 * How many of the size bytes at address are in pages that, like the first, have been touched or
 * have not. Reading an untouched page would make the kernel map it into the process.
 */
uint64_t regions_measure(int pagemap, uint64_t address, uint64_t size, bool *touched);
