/* A healthy program that fights over its locks. Each round, the threads agree on a new order in
 * which to take them, and some threads are replaced, so that looks taken a moment apart can show a
 * cycle or an owner that has exited, though neither ever exists.
 */
#define _GNU_SOURCE
#include "named_threads.h"

#include <sched.h>

#define WORKERS 6
#define LOCKS 3

static pthread_mutex_t locks[LOCKS] = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_MUTEX_INITIALIZER,
					PTHREAD_MUTEX_INITIALIZER };
static pthread_rwlock_t order_lock = PTHREAD_RWLOCK_INITIALIZER;
static int reversed;

static void work(void)
{
	for (int i = 0; i < 20; i++) {
		pthread_rwlock_rdlock(&order_lock);
		int low = rand() % (LOCKS - 1), high = low + 1;

		pthread_mutex_lock(&locks[reversed ? high : low]);
		sched_yield();
		pthread_mutex_lock(&locks[reversed ? low : high]);
		usleep(20);
		pthread_mutex_unlock(&locks[low]);
		pthread_mutex_unlock(&locks[high]);
		pthread_rwlock_unlock(&order_lock);
		pthread_rwlock_wrlock(&order_lock);
		reversed = !reversed;
		pthread_rwlock_unlock(&order_lock);
	}
}

static void keep_hiring(void)
{
	for (;;)
		pthread_join(start_thread("worker", work), NULL);
}

/* A hired worker ends before `why` has done watching it. These are still there to be judged. */
static void keep_working(void)
{
	for (;;)
		work();
}

/* Every worker needs this lock, so at most moments some thread waits for a mutex. */
static void keep_meddling(void)
{
	for (;;) {
		pthread_mutex_lock(&locks[1]);
		usleep(100);
		pthread_mutex_unlock(&locks[1]);
		usleep(20);
	}
}

int main(void)
{
	start_thread("meddler", keep_meddling);
	for (int i = 0; i < WORKERS / 2; i++) {
		start_thread("foreman", keep_hiring);
		start_thread("worker", keep_working);
	}
	say_ready();
	for (;;)
		pause();
}
