/*
 * Threads that sleep under known chains of calls, some inlined and some cloned by the compiler.
 * Tests find each call's line by the label in its comment. -DRENAMED makes a different build with
 * its code at the same places.
 */
#define _GNU_SOURCE
#include "frames.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#ifdef RENAMED
#define park impostor
#endif

struct job {
	long padding[4];
	int number;
};

static sem_t arrived;
static volatile int forever = 1, sum;

FRAME static void park(const char *name)
{
	if (name)
		pthread_setname_np(pthread_self(), name);
	sem_post(&arrived);
	while (forever)
		pause(); /* @park */
}

static INLINED void inner(const char *name)
{
	park(name); /* @inner */
	NO_TAIL_CALL();
}

static INLINED void outer(const char *name)
{
	sum++;
	inner(name); /* @outer */
	NO_TAIL_CALL();
}

/* The copies differ in what surrounds them, so that the compiler cannot merge them. */
FRAME static void *twice(void *left)
{
	if (left) {
		outer("left"); /* @left */
		sum += 3;
	} else {
		outer("right"); /* @right */
		sum ^= 5;
		puts("woken");
	}
	return NULL;
}

__attribute__((cold, noinline)) static void rarely(void)
{
	park("clones"); /* @rarely */
	NO_TAIL_CALL();
}

/* gcc makes cloned.constprop.0.isra.0 of this, and moves the rare branch to a .cold part. */
__attribute__((noinline)) static void cloned(const struct job *job, int constant)
{
	if (job->number == constant) {
		rarely(); /* @cloned */
		puts("woken");
	}
	sum += job->number;
}

FRAME static void *use_clone(void *job)
{
	cloned(job, 7); /* @use_clone */
	NO_TAIL_CALL();
	return NULL;
}

FRAME static int compare(const void *a, const void *b)
{
	park("callback"); /* @compare */
	return *(const int *)a - *(const int *)b;
}

FRAME static void *sort(void *unused)
{
	int numbers[] = { 2, 1 };

	qsort(numbers, 2, sizeof(int), compare); /* @sort */
	NO_TAIL_CALL();
	return unused;
}

FRAME static void serve(void)
{
	outer(NULL); /* @serve */
	NO_TAIL_CALL();
}

int main(void)
{
	static struct job job = { .number = 7 };
	pthread_attr_t small;
	pthread_t thread;

	sem_init(&arrived, 0, 0);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 128 << 10);
	pthread_create(&thread, &small, twice, &job);
	pthread_create(&thread, &small, twice, NULL);
	pthread_create(&thread, &small, use_clone, &job);
	pthread_create(&thread, &small, sort, NULL);
	for (int i = 0; i < 4; i++)
		sem_wait(&arrived);
	puts("ready");
	fflush(stdout);
	serve(); /* @main */
	NO_TAIL_CALL();
	return 0;
}
