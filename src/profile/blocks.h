/* The cycles that branch records give to a function's branches and basic blocks. */
#pragma once

#include "profile/model.h"
#include "symbols/names/listing.h"

/* A branch that was taken, and the longest straight run of instructions that led to it. */
struct block {
	uint64_t end;         /* the branch */
	double branch_cycles; /* the average over every record of the branch */
	uint64_t start;       /* 0 if no run is known; then the rest is zero too */
	uint64_t count;
	size_t instructions;
	double cycles; /* the run's average */
	double ipc;    /* 0 if the run is not the usual way to the branch */
};

struct block_list {
	struct block *items;
	size_t count, capacity;
};

/* By end. The caller frees the vector. */
struct block_list blocks_find(const struct profile *profile, const struct module *module,
			      const struct listing *listing);

/* That of the longest block that covers address; 0 if there is none, or it isn't the usual one. */
double blocks_ipc_at(const struct block_list *blocks, uint64_t address);

/* The block whose branch is at address, or NULL. */
const struct block *block_ending(const struct block_list *blocks, uint64_t address);
