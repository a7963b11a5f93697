/* The table of address ranges. */
#include "symbols/names/ranges.h"

void ranges_add(struct ranges *ranges, uint64_t start, uint64_t end, uint64_t value)
{
	if (start < end)
		vector_push(&ranges->list, (struct range){ start, end, end, value });
}

/* Those with the same byte at that shift keep their order. */
static void sort_by_byte(const struct range *from, struct range *to, size_t count, unsigned shift)
{
	size_t places[UINT8_MAX + 2] = { 0 };

	for (size_t i = 0; i < count; i++)
		places[(uint8_t)(from[i].start >> shift) + 1]++;
	for (size_t byte = 1; byte <= UINT8_MAX; byte++)
		places[byte] += places[byte - 1];
	for (size_t i = 0; i < count; i++)
		to[places[(uint8_t)(from[i].start >> shift)]++] = from[i];
}

/* With qsort, the symbols of libc alone take a fifth of a small run. */
void ranges_sort(struct ranges *ranges)
{
	size_t count = ranges->list.count;
	SCOPED(memory_drop) struct range *spare = xmalloc(count * sizeof(*spare));
	uint64_t varying = 0;

	vector_each(range, &ranges->list)
		varying |= range->start ^ ranges->list.items->start;
	for (unsigned shift = 0; shift < 64; shift += 8) {
		if (!(uint8_t)(varying >> shift))
			continue;

		struct range *sorted = spare;

		spare = ranges->list.items;
		sort_by_byte(spare, sorted, count, shift);
		ranges->list.items = sorted;
		ranges->list.capacity = count;
	}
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
