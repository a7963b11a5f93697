/* The table of address ranges. */
#include "symbols/names/ranges.h"

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t value)
{
	/* Until the table is sorted, reach holds the order of arrival. */
	if (start < end)
		vector_push(&ranges->list, (struct range){ start, end, ranges->list.count, value });
}

static int compare_ranges(const void *left, const void *right)
{
	const struct range *a = left, *b = right;

	return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->reach, b->reach);
}

void ranges_sort(struct ranges *ranges)
{
	vector_sort(&ranges->list, compare_ranges);
	ranges_update_reach(ranges);
}

void ranges_update_reach(struct ranges *ranges)
{
	uint64_t reach = 0;

	vector_each(range, &ranges->list)
		range->reach = reach = MAX(reach, range->end);
}

const struct range *ranges_find(const struct ranges *ranges, uint64_t address,
				const struct range *previous)
{
	const struct range *range = previous;

	if (!range) {
		range = vector_floor(&ranges->list, start, address);
		if (!range || address < range->end)
			return range;
	}
	while (range > ranges->list.items && range[-1].reach > address)
		if (address < (--range)->end)
			return range;
	return NULL;
}

void ranges_free(struct ranges *ranges)
{
	vector_free(&ranges->list);
}
