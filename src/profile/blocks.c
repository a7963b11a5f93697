/* The cycles that branch records give to a function's branches and basic blocks. */
#include "profile/blocks.h"

static const struct listing_row *row_starting(const struct listing *listing, uint64_t address)
{
	const struct listing_row *row = listing_row_at(listing, address);

	return row && row->address == address ? row : NULL;
}

static int compare_runs(const void *left, const void *right)
{
	const struct run *a = left, *b = right;

	return COMPARE(a->end, b->end) ?: COMPARE(a->start, b->start);
}

/* The runs share their end, and are sorted by start: the unknown, and then the longest. */
static struct block sum_runs(const struct listing *listing, const struct run *runs, size_t count)
{
	struct block block = { .end = runs->end };
	uint64_t records = 0, cycles = 0, shorter = 0, longest_cycles = 0;

	for (const struct run *run = runs; run < runs + count; run++) {
		records += run->count;
		cycles += run->cycles;
		block.start = block.start ?: run->start;
		if (run->start && run->start == block.start) {
			block.count += run->count;
			longest_cycles += run->cycles;
		} else if (run->start) {
			shorter += run->count;
		}
	}
	block.branch_cycles = (double)cycles / (double)records;
	if (!block.start)
		return block;
	block.instructions =
		(size_t)(row_starting(listing, block.end) - row_starting(listing, block.start)) + 1;
	block.cycles = (double)longest_cycles / (double)block.count;
	if (block.count > shorter)
		block.ipc = (double)block.instructions / block.cycles;
	return block;
}

struct block_list blocks_find(const struct profile *profile, const struct module *module,
			      const struct listing *listing)
{
	SCOPED(vector_drop) VECTOR(struct run) runs = { 0 };
	struct block_list blocks = { 0 };

	map_each(struct run, run, &profile->runs) {
		if (run->module != module || !run->thread->selected ||
		    !row_starting(listing, run->end))
			continue;
		vector_push(&runs, *run);
		if (!row_starting(listing, run->start))
			vector_last(&runs)->start = 0;
	}
	vector_sort(&runs, compare_runs);
	for (size_t first = 0, next = 0; first < runs.count; first = next) {
		while (next < runs.count && runs.items[next].end == runs.items[first].end)
			next++;
		vector_push(&blocks, sum_runs(listing, &runs.items[first], next - first));
	}
	return blocks;
}

double blocks_ipc_at(const struct block_list *blocks, uint64_t address)
{
	const struct block *longest = NULL;
	uint64_t runs = 0;

	vector_each(block, blocks) {
		if (!block->start || address < block->start || address > block->end)
			continue;
		runs += block->count;
		if (!longest || block->instructions > longest->instructions)
			longest = block;
	}
	return longest && longest->count > runs - longest->count ? longest->ipc : 0;
}

const struct block *block_ending(const struct block_list *blocks, uint64_t address)
{
	const struct block *block = vector_floor(blocks, end, address);

	return block && block->end == address ? block : NULL;
}
