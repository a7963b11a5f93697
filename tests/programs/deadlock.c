/* "ingest" and "compact" take table_lock and index_lock in opposite orders and deadlock, with
 * QUEUED "query" threads behind them. Prints "ready" once all of them are waiting.
 *
 *   cc -O2 -g -pthread deadlock.c -o deadlock && ./deadlock [QUEUED=38]
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t index_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t both_hold_one;

FRAME static void flush_table(void)
{
	pthread_mutex_lock(&table_lock);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&index_lock); /* ingest waits here */
	NO_TAIL_CALL();
}

FRAME static void merge_index(void)
{
	pthread_mutex_lock(&index_lock);
	pthread_barrier_wait(&both_hold_one);
	pthread_mutex_lock(&table_lock); /* compact waits here */
	NO_TAIL_CALL();
}

FRAME static void read_table(void)
{
	pthread_mutex_lock(&table_lock);
	NO_TAIL_CALL();
}

int main(int argc, char **argv)
{
	int queued = argc > 1 ? atoi(argv[1]) : 38;

	pthread_barrier_init(&both_hold_one, NULL, 2);
	start_thread("ingest", flush_table);
	start_thread("compact", merge_index);
	await_sleepers();
	for (int i = 0; i < queued; i++)
		start_thread("query", read_table);
	announce_ready();
	for (;;)
		pause();
}
