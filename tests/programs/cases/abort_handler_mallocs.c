/* free() detects a double free and aborts with the arena locked; the SIGABRT handler allocates.
 * Build: gcc -O2 -g -pthread abort_handler_mallocs.c -o abort_handler_mallocs
 * Run: ./abort_handler_mallocs & sonde why $!
 * Right: crash: heap corruption (double free) in release_twice, and the handler for it is stuck on
 * malloc's lock, which this thread holds.
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static void *volatile block, *volatile fence;
static void write_report(int sig)
{
	fence = malloc(9000);
	_exit(1);
}
static void *idle(void *arg)
{
	for (;;)
		pause();
}
__attribute__((noinline)) static void release_twice(void)
{
	block = malloc(5000);
	fence = malloc(5000);
	free(block);
	free(block);
	fence = NULL;
}
int main(void)
{
	pthread_t t;
	pthread_create(&t, NULL, idle, NULL);
	signal(SIGABRT, write_report);
	puts("ready");
	fflush(stdout);
	release_twice();
}
