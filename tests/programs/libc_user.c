/* Spends nearly all its time inside the C library's function that its argument names. */
#include "frames.h"

#include <stdio.h>
#include <string.h>

static char from[1 << 20], to[1 << 20];
static volatile size_t size = sizeof(from) - 1;

FRAME static void work(const char *function)
{
	if (function[0] == 'm')
		memcpy(to, from, size);
	else
		snprintf(to, size, "%.3000f", 1e300 / (double)size);
	__asm__ volatile("" : : "r"(to), "r"(from) : "memory");
}

int main(int argc, char **argv)
{
	for (;;)
		work(argv[argc - 1]);
}
