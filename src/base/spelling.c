/* Suggesting the name that a mistyped one was meant to be. */
#include "base/spelling.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#define NAME_LENGTH_MAX 63

/* How many letters must be added, dropped, changed or swapped to turn a into b. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
	uint8_t cost[NAME_LENGTH_MAX + 1][NAME_LENGTH_MAX + 1];

	for (size_t i = 0; i <= a_length; i++)
		for (size_t j = 0; j <= b_length; j++) {
			if (i == 0 || j == 0) {
				cost[i][j] = i + j;
				continue;
			}
			int changed = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
			int least = MIN(cost[i - 1][j - 1] + changed,
					MIN(cost[i - 1][j], cost[i][j - 1]) + 1);

			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				least = MIN(least, cost[i - 2][j - 2] + 1);
			cost[i][j] = least;
		}
	return cost[a_length][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
	size_t typed_length = strlen(suggestion->typed), length = strlen(candidate);
	size_t longer = MAX(typed_length, length), allowed = longer / 3;

	if (longer > NAME_LENGTH_MAX || longer - MIN(typed_length, length) > allowed)
		return;
	size_t distance = edit_distance(suggestion->typed, typed_length, candidate, length);

	if (distance > allowed || (suggestion->best && distance >= suggestion->distance))
		return;
	suggestion->best = candidate;
	suggestion->distance = distance;
}
