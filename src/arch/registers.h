/* A register set, indexed by DWARF number, that knows which of its values are known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REGISTER_MAX 33
#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define REGISTERS_ALL (REGISTER_BIT(REGISTER_MAX) - 1)

struct registers {
	uint64_t known;
	uint64_t values[REGISTER_MAX];
};

static inline bool registers_has(const struct registers *registers, uint64_t number)
{
	return number < REGISTER_MAX && (registers->known & REGISTER_BIT(number));
}

static inline void registers_set(struct registers *registers, unsigned number, uint64_t value)
{
	registers->values[number] = value;
	registers->known |= REGISTER_BIT(number);
}

/* Copies those in the mask that are known. With few known, an assignment is much slower. */
static inline void registers_copy(struct registers *to, const struct registers *from, uint64_t mask)
{
	to->known = from->known & mask & REGISTERS_ALL;
	for (uint64_t left = to->known; left; left &= left - 1)
		to->values[__builtin_ctzll(left)] = from->values[__builtin_ctzll(left)];
}
