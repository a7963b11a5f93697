/* A program with known hot lines, for annotate. Prints "ready", then works and waits in turn. */
#include <stdio.h>
#include <unistd.h>

#include "frames.h"

volatile unsigned long total;

static INLINED void mix(unsigned long i)
{
	total ^= i * 2654435761U; /* inlined */
}

FRAME void crunch(unsigned long rounds)
{
	for (unsigned long i = 0; i < rounds; i++) {
		total += i; /* added */
		mix(i);
	}
}

FRAME void serve(void)
{
	usleep(45000);   /* long wait */
	crunch(2000000); /* work */
	usleep(5000);    /* short wait */
	total++;
}

FRAME void never_called(void)
{
	total = 0;
}

int main(void)
{
	dprintf(1, "ready\n");
	for (;;)
		serve();
}
