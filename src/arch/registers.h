/* A register set, indexed by DWARF number, that knows which of its values are known. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REGISTER_MAX 33
#define REGISTER_BIT(number) (UINT64_C(1) << (number))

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

/* Much quicker than an assignment, as a caller's frame knows few of them. */
static inline void registers_copy_known(struct registers *to, const struct registers *from)
{
	to->known = from->known & (REGISTER_BIT(REGISTER_MAX) - 1);
	for (uint64_t left = to->known; left; left &= left - 1)
		to->values[__builtin_ctzll(left)] = from->values[__builtin_ctzll(left)];
}
