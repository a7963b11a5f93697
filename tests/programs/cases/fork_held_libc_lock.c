/* One thread is inside localtime_r while another forks; the child calls localtime_r.
 * Build: gcc -O2 -g -pthread fork_held_libc_lock.c -o fork_held_libc_lock
 * Run: ./fork_held_libc_lock & sonde why $!
 * Right: deadlock: the child's only thread waits for a process-private lock (tzset_lock), so
 * nothing can release it.
 */
#include "../named_threads.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>
static void stamp(void)
{
	struct tm tm;
	time_t now = time(NULL);
	localtime_r(&now, &tm);
}
static void *logger(void *arg)
{
	stamp();
	for (;;)
		pause();
}
int main(void)
{
	/* The zone "file" is a pipe, which keeps the logger inside the lock until we close it. */
	int p[2];
	char zone[64];
	pthread_t t;
	if (pipe(p))
		return 1;
	snprintf(zone, sizeof zone, ":/proc/self/fd/%d", p[0]);
	setenv("TZ", zone, 1);
	pthread_create(&t, NULL, logger, NULL);
	await_sleepers();
	pid_t child = fork();
	close(p[1]);
	if (child == 0) {
		puts("ready");
		fflush(stdout);
		stamp();
		_exit(0);
	}
	waitpid(child, NULL, 0);
}
