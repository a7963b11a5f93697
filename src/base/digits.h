/* Numbers to and from text, for loops in which printf and strtoull would be most of the cost. */
#pragma once

#include <stdint.h>

#define DIGITS_MAX 20

/* Writes a number in decimal so that it ends at end, and gives its start. */
static inline char *digits_put_before(char *end, uint64_t number)
{
	do
		*--end = (char)('0' + number % 10);
	while (number /= 10);
	return end;
}

/*
 * Reads a number as the kernel writes it, in base 10 or 16, and steps past it and one separator.
 * 0 if there is none.
 */
static inline uint64_t digits_take(char **at, unsigned base)
{
	char *next = *at;
	uint64_t value = 0;

	if (base == 16 && next[0] == '0' && next[1] == 'x')
		next += 2;
	for (;; next++) {
		unsigned digit = (unsigned char)*next;

		if (digit >= '0' && digit <= '9')
			value = value * base + digit - '0';
		else if (base == 16 && digit >= 'a' && digit <= 'f')
			value = value * base + digit - 'a' + 10;
		else
			break;
	}
	*at = next + (*next != '\0');
	return value;
}
