/* exit() destroys a static condition variable on which a detached worker still waits.
 * Build: g++ -O2 -g -pthread cond_destroy_at_exit.cc -o cond_destroy_at_exit
 * Run: ./cond_destroy_at_exit & sonde why $!
 * Right: blocked or deadlock, never idle: main is exiting, and pthread_cond_destroy waits for the
 * worker to leave work_ready.
 */
#include "../named_threads.h"

#include <condition_variable>
#include <cstdio>
#include <mutex>
#include <thread>
#include <unistd.h>
static std::mutex queue_lock;
static std::condition_variable work_ready;
static void worker()
{
	std::unique_lock<std::mutex> hold(queue_lock);
	for (;;)
		work_ready.wait(hold);
}
int main()
{
	std::thread(worker).detach();
	await_sleepers();
	puts("ready");
	fflush(stdout);
}
