/* With -DLIBRARY, a library that sleeps in a private function; without, a program that calls it. */
#include "frames.h"

#include <stdio.h>
#include <unistd.h>

void library_entry(void);

#ifdef LIBRARY

#ifdef RENAMED
#define library_private impostor
#endif

static volatile int forever = 1;

FRAME static void library_private(void)
{
	puts("ready");
	fflush(stdout);
	while (forever)
		pause(); /* @private */
}

void library_entry(void)
{
	library_private(); /* @entry */
	NO_TAIL_CALL();
}

#else

int main(void)
{
	library_entry(); /* @main */
	NO_TAIL_CALL();
}

#endif
