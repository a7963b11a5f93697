/* One thread blocks in fgets holding a stream's lock; another calls fflush(NULL).
 * Build: gcc -O2 -g -pthread stdio_lock_owner.c -o stdio_lock_owner
 * Run: ./stdio_lock_owner & sonde why $!
 * Right: blocked: main waits for the stream's lock, held by the thread in fgets (glibc's FILE lock
 * records its owner's pthread_t).
 */
#include "../named_threads.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static void *console(void *in)
{
	char line[80];
	return fgets(line, sizeof line, in) ? in : NULL;
}
int main(void)
{
	int p[2];
	pthread_t t;
	if (pipe(p))
		return 1;
	pthread_create(&t, NULL, console, fdopen(p[0], "r"));
	await_sleepers();
	puts("ready");
	fflush(stdout);
	fflush(NULL);
}
