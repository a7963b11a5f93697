/* Two function-local statics need each other, and two threads start from opposite ends.
 * Build: g++ -O2 -g -pthread static_init_cycle.cc -o static_init_cycle
 * Run: ./static_init_cycle & sonde why $!
 * Right: deadlock: each thread waits for the guard of a static that the other is initialising.
 */
#include <cstdio>
#include <thread>
#include <unistd.h>
int registry(), logger();
static int slowly(int (*other)())
{
	usleep(100000);
	return other() + 1;
}
__attribute__((noinline)) int registry()
{
	static int value = slowly(logger);
	return value;
}
__attribute__((noinline)) int logger()
{
	static int value = slowly(registry);
	return value;
}
int main()
{
	std::thread a(registry), b(logger);
	puts("ready");
	fflush(stdout);
	a.join();
	b.join();
}
