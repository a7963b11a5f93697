/*
 * stalls MODE: a thread "server" that is healthy, but for 600 ms after each SIGUSR1.
 *
 *	lock   "keeper" holds its lock in flush_table
 *	cpu    it is an epoll loop, and computes in rebuild_index
 *	sleep  the same loop sleeps in retry_later
 *
 * Beside it, "reader" is nearly always blocked, but gets a byte every 20 ms. main joins the server.
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/epoll.h>
#include <time.h>

#define STALL_US 600000

static const char *mode;
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int stalls_due;
static sigset_t go;
static int bytes[2];

static long microseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

FRAME static void flush_table(void)
{
	usleep(STALL_US);
	NO_TAIL_CALL();
}

FRAME static void rebuild_index(void)
{
	for (long end = microseconds() + STALL_US; microseconds() < end;)
		for (volatile int i = 0; i < 10000; i++)
			;
}

FRAME static void retry_later(void)
{
	nanosleep(&(struct timespec){ .tv_nsec = STALL_US * 1000 }, NULL);
	NO_TAIL_CALL();
}

FRAME static void handle(void)
{
	pthread_mutex_lock(&table_lock);
	pthread_mutex_unlock(&table_lock);
	NO_TAIL_CALL();
}

FRAME static void keep(void)
{
	for (int number; sigwait(&go, &number) == 0;) {
		if (strcmp(mode, "lock") != 0) {
			stalls_due++;
			continue;
		}
		pthread_mutex_lock(&table_lock);
		flush_table();
		pthread_mutex_unlock(&table_lock);
	}
}

FRAME static void serve(void)
{
	int events = epoll_create1(0);

	for (say_ready();; handle()) {
		if (strcmp(mode, "lock") == 0)
			usleep(10000);
		else
			epoll_wait(events, &(struct epoll_event){ 0 }, 1, 10);
		if (stalls_due && stalls_due--)
			(strcmp(mode, "cpu") == 0 ? rebuild_index : retry_later)();
	}
}

static void read_bytes(void)
{
	for (char byte; read(bytes[0], &byte, 1) == 1;)
		;
}

static void write_bytes(void)
{
	while (write(bytes[1], "", 1) == 1)
		usleep(20000);
}

int main(int count, char **words)
{
	if (count != 2 || pipe(bytes))
		return 2;
	mode = words[1];
	sigaddset(&go, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &go, NULL);
	start_thread("keeper", keep);
	start_thread("reader", read_bytes);
	start_thread("writer", write_bytes);
	pthread_join(start_thread("server", serve), NULL);
}
