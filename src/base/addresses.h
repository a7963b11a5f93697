/* Lists of a target's addresses, and what is needed to follow and compare its own lists. */
#pragma once

#include "base/vector.h"

#include <stdbool.h>

/* A vector. */
struct addresses {
	uint64_t *items;
	size_t count, capacity;
};

/* For vector_sort, of uint64_t or of a struct that starts with one. */
static inline int addresses_compare(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Brent's test for a cycle in a linked list. Start with a zeroed one. */
struct cycle_test {
	uint64_t milestone;
	size_t steps;
};

/* Give it each node in turn, none of them 0. A cycle is noticed within a few rounds. */
static inline bool cycle_test_fails(struct cycle_test *test, uint64_t node)
{
	if (node == test->milestone)
		return true;
	test->steps++;
	if (powerof2(test->steps))
		test->milestone = node;
	return false;
}

/* Adds a word to a fingerprint, by which a later reading tells that a task has moved. */
static inline uint64_t fingerprint_add(uint64_t fingerprint, uint64_t word)
{
	fingerprint = (fingerprint ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return fingerprint ^ fingerprint >> 29;
}
