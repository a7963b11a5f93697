/* A thread calls a virtual method while the base class's destructor joins it.
 * Build: g++ -O2 -g -pthread pure_virtual_call.cc -o pure_virtual_call
 * Run: ulimit -c unlimited; ./pure_virtual_call; sonde why core
 * Right: crash: pure virtual method called, in Task::loop (the object is being destroyed by main).
 */
#include <cstdio>
#include <thread>
#include <unistd.h>
struct Task {
	std::thread thread;
	virtual void step() = 0;
	void loop()
	{
		for (;;)
			step();
	}
	void start()
	{
		thread = std::thread(&Task::loop, this);
	}
	virtual ~Task()
	{
		thread.join();
	}
};
struct Poller : Task {
	void step() override
	{
		usleep(1000);
	}
};
int main()
{
	Task *volatile task = new Poller;
	task->start();
	puts("ready");
	fflush(stdout);
	usleep(50000);
	delete task;
}
