/*
 * Waits that have more to them than a kind, in functions that are named as the libraries' are. With
 * an argument, just a thread that naps in poll and in nanosleep by turns.
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <poll.h>

static pthread_mutex_t orphaned = PTHREAD_MUTEX_INITIALIZER;
static int ends[2];

FRAME void curl_easy_perform(void)
{
	poll(&(struct pollfd){ .fd = ends[0], .events = POLLIN }, 1, 1000000);
	NO_TAIL_CALL();
}

FRAME void uv_run(void)
{
	char byte;

	if (read(ends[0], &byte, 1) < 0)
		abort();
}

static void take_orphaned(void)
{
	pthread_mutex_lock(&orphaned);
}

static void nap_by_turns(void)
{
	for (say_ready();; usleep(60000))
		poll(NULL, 0, 60);
}

int main(int count, char **words)
{
	if (count > 1)
		pthread_join(start_thread(words[1], nap_by_turns), NULL);
	if (pipe(ends))
		return 1;
	pthread_join(start_thread("gone", take_orphaned), NULL);
	start_thread("errand", curl_easy_perform);
	start_thread("loop", uv_run);
	start_thread("heir", take_orphaned);
	announce_ready();
	pause();
}
