/* The reference load for harmlessness: one thread in each of twelve blocking
 * calls, none of which returns by itself within an hour. Prints "ready", then
 * "disturbed: CALL" for each call that an observer made return.
 *
 *   cc -O2 -g -pthread calm.c -o calm && ./calm
 */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/aio_abi.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HOUR 3600

static int quiet_socket(int timeout_s, int bytes_waiting)
{
	struct timeval timeout = { timeout_s, 0 };
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) || write(pair[1], "ab", bytes_waiting) < 0)
		return -1;
	setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
	return pair[0];
}

static long wait_for_signal(const struct timespec *timeout)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	return syscall(SYS_rt_sigtimedwait, &set, NULL, timeout, 8);
}

static long in_epoll_wait(void)
{
	struct epoll_event event;
	return epoll_wait(epoll_create1(0), &event, 1, -1);
}

static long in_epoll_timed(void)
{
	struct epoll_event event;
	return epoll_wait(epoll_create1(0), &event, 1, HOUR * 1000);
}

static long in_sigwaitinfo(void)
{
	return wait_for_signal(NULL);
}

static long in_sigtimedwait(void)
{
	return wait_for_signal(&(struct timespec){ HOUR, 0 });
}

static long in_recv_timed(void)
{
	char bytes[4];
	return recv(quiet_socket(HOUR, 0), bytes, sizeof bytes, 0);
}

static long in_read_timed(void)
{
	char bytes[4];
	return read(quiet_socket(HOUR, 0), bytes, sizeof bytes);
}

static long in_recv_waitall(void)
{
	char bytes[4];
	return recv(quiet_socket(0, 2), bytes, sizeof bytes, MSG_WAITALL);
}

static long in_long_write(void)
{
	static char bytes[1 << 20];
	int ends[2];
	return pipe(ends) ? -1 : write(ends[1], bytes, sizeof bytes);
}

static long in_io_getevents(void)
{
	aio_context_t context = 0;
	struct io_event event;

	if (syscall(SYS_io_setup, 1, &context))
		return pause(); /* a kernel without AIO */
	return syscall(SYS_io_getevents, context, 1, 1, &event, NULL);
}

static long in_pipe_read(void)
{
	char byte;
	int ends[2];
	return pipe(ends) ? -1 : read(ends[0], &byte, 1);
}

static long in_poll(void)
{
	return poll(NULL, 0, HOUR * 1000);
}

static long in_sleep(void)
{
	return sleep(HOUR);
}

#define CALL(name)               \
	{                        \
#name, in_##name \
	}
static struct call {
	const char *name;
	long (*block)(void);
} calls[] = {
	CALL(epoll_wait),   CALL(epoll_timed), CALL(sigwaitinfo),  CALL(sigtimedwait),
	CALL(recv_timed),   CALL(read_timed),  CALL(recv_waitall), CALL(long_write),
	CALL(io_getevents), CALL(pipe_read),   CALL(poll),         CALL(sleep),
};

static void *watch(void *arg)
{
	struct call *call = arg;

	pthread_setname_np(pthread_self(), call->name);
	for (;;) {
		long result = call->block();
		dprintf(1, "disturbed: %s returned %ld (%s)\n", call->name, result,
			result < 0 ? strerror(errno) : "short");
	}
	return NULL;
}

int main(void)
{
	pthread_t thread;

	for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
		pthread_create(&thread, NULL, watch, &calls[i]);
	usleep(200000);
	dprintf(1, "ready\n");
	for (;;)
		pause();
}
