/* faulty leak|overflow|undefined: commits that fault, for a sanitizer to find. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv)
{
	char *volatile block = malloc(8);
	volatile int number = INT_MAX - 1;

	if (strcmp(argv[1], "leak") == 0) {
		/* A stale copy of one pointer on the stack would hide a single leak. */
		for (int i = 0; i < 10; i++)
			block = malloc(8);
	} else if (strcmp(argv[1], "overflow") == 0) {
		number = block[argc * 4];
	} else if (strcmp(argv[1], "undefined") == 0) {
		number += argc;
	}
	free(block);
	return 0;
}
