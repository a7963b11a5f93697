/*
 * Faults in a guard that is no mapping of its own, as glibc 2.43 gives each thread. With no
 * argument a thread overflows its stack into it; with one, main stores through a pointer to it.
 */
#include "frames.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>

#define GUARD_INSTALL 102
#define GUARD_SIZE 4096
#define STACK_SIZE (256 << 10)

static volatile int forever = 1;

FRAME static void *descend(void *above)
{
	void *volatile frame[FRAME_WORDS] = { above };

	if (forever)
		descend((void *)frame);
	return frame[0];
}

int main(int argc, char **argv)
{
	/* Below the guard lies more of the mapping, as where two threads' stacks have merged. */
	char *memory = mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	pthread_attr_t attributes;
	pthread_t thread;

	if (madvise(memory + STACK_SIZE, GUARD_SIZE, GUARD_INSTALL) != 0)
		return 77;
	if (argc > 1)
		return *(volatile char *)(memory + STACK_SIZE) = 0;
	pthread_attr_init(&attributes);
	pthread_attr_setstack(&attributes, memory + STACK_SIZE, STACK_SIZE);
	pthread_create(&thread, &attributes, descend, NULL);
	return pthread_join(thread, NULL);
}
