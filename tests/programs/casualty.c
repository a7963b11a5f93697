/*
 * A process to make cores of, on any machine. Its main thread holds a mutex that a second thread
 * waits for. Then it crashes inside a callback from libc, or with "wait" prints "ready" and waits.
 */
#define _GNU_SOURCE
#include "frames.h"

#include <linux/futex.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REGION_BYTES (1 << 20)

pthread_mutex_t ledger_lock = PTHREAD_MUTEX_INITIALIZER;
const char motto[] = "constant text";
char scratch[16384] = "initial text";
const char *const relocated = motto;
char *heap, *untouched, *withheld;
int *volatile nowhere;
static int lingers;

FRAME static void take_ledger(void)
{
	pthread_mutex_lock(&ledger_lock);
	NO_TAIL_CALL();
}

FRAME static void *clerk(void *unused)
{
	pthread_setname_np(pthread_self(), "clerk");
	take_ledger();
	return unused;
}

FRAME static void linger(void)
{
	puts("ready");
	fflush(stdout);
	while (lingers)
		pause();
}

FRAME static int compare(const void *a, const void *b)
{
	if (lingers)
		linger();
	*nowhere = 1; /* the fault */
	return a > b;
}

FRAME static void sort_ledger(void)
{
	int entries[2] = { 0 };

	qsort(entries, 2, sizeof(*entries), compare);
	NO_TAIL_CALL();
}

static char *map_region(const char *text)
{
	char *region = mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			    -1, 0);

	return text ? strcpy(region, text) : region;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	lingers = argc > 1 && strcmp(argv[1], "wait") == 0;
	strcpy(scratch, "written text");
	heap = map_region("heap text");
	untouched = map_region(NULL);
	withheld = map_region("withheld text");
	madvise(withheld, REGION_BYTES, MADV_DONTDUMP);

	pthread_mutex_lock(&ledger_lock);
	pthread_create(&thread, NULL, clerk, NULL);
	/* Moving a lock's sleepers onto the same lock counts them, and wakes none. */
	while (syscall(SYS_futex, &ledger_lock, FUTEX_REQUEUE_PRIVATE, 0, 1, &ledger_lock) < 1)
		usleep(1000);
	sort_ledger();
	return 0;
}
