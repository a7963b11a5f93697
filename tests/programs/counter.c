/* Counts up for ever, on the stack and in a global. Prints "ready". */
#include "frames.h"

#include <stdio.h>
#include <unistd.h>

volatile long global_count;

FRAME static void count(void)
{
	volatile long local_count = 0;

	puts("ready");
	fflush(stdout);
	for (;;) {
		global_count = ++local_count;
		usleep(1000);
	}
}

int main(void)
{
	count();
}
