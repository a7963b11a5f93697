/* "looper" takes turns at working and at waiting in epoll_wait. Prints "ready", then "failed" for
 * each wait that failed. On SIGUSR1, prints "synced" once the turn under way is over.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/epoll.h>
#include <unistd.h>

static atomic_long turns;

static void *looper(void *unused)
{
	struct epoll_event event;
	int set = epoll_create1(0);

	pthread_setname_np(pthread_self(), "looper");
	for (;; turns++) {
		for (volatile int i = 0; i < 20000; i++)
			;
		if (epoll_wait(set, &event, 1, 1) < 0)
			dprintf(1, "failed\n");
	}
	return unused;
}

int main(void)
{
	pthread_t thread;
	sigset_t sync;
	int number;

	sigemptyset(&sync);
	sigaddset(&sync, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &sync, NULL);
	pthread_create(&thread, NULL, looper, NULL);
	while (turns == 0)
		usleep(1000);
	dprintf(1, "ready\n");
	while (sigwait(&sync, &number))
		;
	for (long before = turns; turns < before + 2;)
		usleep(1000);
	dprintf(1, "synced\n");
	pause();
}
