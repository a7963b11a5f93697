/*
 * Its seccomp filter kills it on restart_syscall. A thread sleeps in each call that resumes that
 * way, one pauses, and with an argument one alternates between computing and short sleeps.
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <poll.h>
#include <seccomp.h>
#include <semaphore.h>
#include <time.h>

#define HOUR 3600

FRAME static void in_nanosleep(void)
{
	nanosleep(&(struct timespec){ HOUR, 0 }, NULL);
	abort();
}

FRAME static void in_poll(void)
{
	poll(NULL, 0, -1);
	abort();
}

FRAME static void in_timed_futex(void)
{
	sem_t never;

	sem_init(&never, 0, 0);
	sem_timedwait(&never, &(struct timespec){ time(NULL) + HOUR, 0 });
	abort();
}

FRAME static void alternate(void)
{
	for (;;) {
		for (volatile int i = 0; i < 20000; i++)
			;
		if (nanosleep(&(struct timespec){ 0, 20000 }, NULL) != 0)
			abort();
	}
}

int main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, SCMP_SYS(restart_syscall), 0);
	if (seccomp_load(filter) != 0)
		return 1;
	start_thread("nanosleep", in_nanosleep);
	start_thread("poll", in_poll);
	start_thread("futex", in_timed_futex);
	announce_ready();
	if (argc > 1)
		start_thread("alternate", alternate);
	for (;;)
		pause();
}
