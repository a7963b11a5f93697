/* Suggesting the name that a mistyped one was meant to be. */
#pragma once

#include <stddef.h>

/* Start with only `typed` set, and offer each candidate. */
struct suggestion {
	const char *typed;
	const char *best; /* borrowed; NULL while nothing is near enough */
	size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
