/*
 * profiled MODE MS [PROGRAM]: a load for perf to record, which ends after about MS of CPU time.
 *   chain    main > serve > parse, and for three times as long main > serve > render
 *   deep     the same from under 30 calls of descend, on two threads
 *   family   a child does parse, and then becomes "PROGRAM chain MS"; the parent does render
 *   kernel   main > drain > read, of /dev/zero
 *   naps     main > nap sleeps for MS in all, between short spells of parse
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "frames.h"

static volatile unsigned long total;
static long planned_ms;

static long cpu_ms(void)
{
	struct timespec t;

	/* Not through the vdso, whose samples would warn where perf records no build ids. */
	syscall(SYS_clock_gettime, CLOCK_THREAD_CPUTIME_ID, &t);
	return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

static INLINED void stir(unsigned long i)
{
	total ^= i * 2654435761U;
}

/* The buffer gives each a frame, which some compilers leave out of a leaf whatever the flags. */
FRAME void parse(void)
{
	volatile char buffer[256];

	for (unsigned long i = 0; i < 300000; i++) {
		buffer[i % sizeof(buffer)] = (char)total;
		stir(i);
	}
}

FRAME void render(void)
{
	volatile char buffer[256];

	for (unsigned long i = 0; i < 900000; i++) {
		buffer[i % sizeof(buffer)] = (char)(total + 1);
		stir(i);
	}
}

FRAME void serve(void)
{
	for (long end = cpu_ms() + planned_ms; cpu_ms() < end;) {
		parse();
		render();
	}
}

FRAME void *descend(void *depth)
{
	if (depth)
		descend((char *)depth - 1);
	else
		serve();
	NO_TAIL_CALL();
	return NULL;
}

FRAME void drain(void)
{
	static char buffer[1 << 20];
	int zero = open("/dev/zero", O_RDONLY);

	while (cpu_ms() < planned_ms && read(zero, buffer, sizeof(buffer)) > 0)
		;
}

FRAME void nap(void)
{
	usleep(10000);
	NO_TAIL_CALL();
}

static void family(char **argv)
{
	if (fork() == 0) {
		while (cpu_ms() < planned_ms)
			parse();
		execl(argv[3], argv[3], "chain", argv[2], NULL);
		_exit(1);
	}
	while (cpu_ms() < planned_ms)
		render();
	wait(NULL);
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 3)
		return 2;
	planned_ms = atol(argv[2]);
	if (strcmp(argv[1], "deep") == 0) {
		pthread_create(&thread, NULL, descend, (void *)29);
		descend((void *)29);
		pthread_join(thread, NULL);
	} else if (strcmp(argv[1], "family") == 0) {
		family(argv);
	} else if (strcmp(argv[1], "kernel") == 0) {
		drain();
	} else if (strcmp(argv[1], "naps") == 0) {
		for (long slept = 0; slept < planned_ms; slept += 10) {
			parse();
			nap();
		}
	} else {
		serve();
	}
	return 0;
}
