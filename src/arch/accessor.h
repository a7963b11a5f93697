/* Working out what a trivial member function would return, without running it. */
#pragma once

#include "arch/arch.h"

struct accessor_memory {
	size_t (*read)(void *context, uint64_t address, void *buffer, size_t size);
	void *context;
};

/*
 * The result of calling the function at address on object. False unless the machine is x86-64 or
 * aarch64, and the function only moves pointers about and calls others like it.
 */
bool accessor_evaluate(const struct arch *arch, const struct accessor_memory *memory,
		       uint64_t address, uint64_t object, uint64_t *result);
