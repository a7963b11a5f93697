/* A parent and WORKERS children, each of THREADS threads, which all sleep in `await_work`. With
 * ODD, the last child sleeps in `be_odd` instead. The parent sleeps in `supervise`. Prints "odd
 * PID", and "ready" once all have started.
 *
 *   cc -O2 -g -pthread workers.c -o workers && ./workers WORKERS [THREADS=1] [ODD]
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <poll.h>
#include <signal.h>

FRAME static void await_work(void)
{
	for (;;)
		pause();
}

FRAME static void be_odd(void)
{
	for (;;)
		sleep(3600);
}

FRAME static void supervise(void)
{
	for (;;)
		poll(NULL, 0, -1);
}

static void work(int threads, int is_odd, int started)
{
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	for (int i = 1; i < threads; i++)
		start_thread("helper", await_work);
	close(started);
	if (is_odd)
		be_odd();
	await_work();
}

int main(int argc, char **argv)
{
	int workers = argc > 1 ? atoi(argv[1]) : 1, started[2];
	pid_t last = 0;
	char byte;

	if (pipe(started))
		return 1;
	for (int i = 1; i <= workers; i++)
		if ((last = fork()) == 0)
			work(argc > 2 ? atoi(argv[2]) : 1, argc > 3 && i == workers, started[1]);
	close(started[1]);
	if (read(started[0], &byte, 1) != 0 || dprintf(STDOUT_FILENO, "odd %d\n", last) < 0)
		return 1;
	say_ready();
	supervise();
}
