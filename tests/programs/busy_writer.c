/*
 * "writer" makes large writes to a pipe that another thread drains. Prints "ready", then "short"
 * for each write that was cut short. On SIGUSR1, prints "synced" once the write under way has
 * returned. With an argument, it writes in two parts with writev.
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

static int ends[2];
static atomic_long writes;
static int in_parts;

static void *writer(void *unused)
{
	static char bytes[16 << 20];
	struct iovec parts[] = { { bytes, 1 }, { bytes + 1, sizeof bytes - 1 } };

	pthread_setname_np(pthread_self(), "writer");
	for (;; writes++)
		if ((in_parts ? writev(ends[1], parts, 2) : write(ends[1], bytes, sizeof bytes)) !=
		    sizeof bytes)
			dprintf(1, "short\n");
	return unused;
}

static void *reader(void *unused)
{
	static char bytes[1 << 20];

	while (read(ends[0], bytes, sizeof bytes) > 0)
		;
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t thread;
	sigset_t sync;
	int number;

	in_parts = argc > 1 && argv[1];
	sigemptyset(&sync);
	sigaddset(&sync, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &sync, NULL);
	if (pipe(ends))
		return 1;
	fcntl(ends[1], F_SETPIPE_SZ, 1 << 20);
	pthread_create(&thread, NULL, writer, NULL);
	pthread_create(&thread, NULL, reader, NULL);
	while (writes == 0)
		usleep(1000);
	dprintf(1, "ready\n");
	while (sigwait(&sync, &number))
		;
	for (long before = writes; writes < before + 2;)
		usleep(1000);
	dprintf(1, "synced\n");
	pause();
}
