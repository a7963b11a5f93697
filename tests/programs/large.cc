// One unit of a large C++ program, heavy with the library's templates. The benchmark links hundreds
// of copies, each with its own number in place of 0000. With -DMAIN, the program's main.
#include "frames.h"

#include <chrono>
#include <cstdio>
#include <thread>
#include <unistd.h>
#include <vector>

using Task = void (*)();
std::vector<Task> &tasks();

#ifdef MAIN

std::vector<Task> &tasks()
{
	static std::vector<Task> all;
	return all;
}

int main()
{
	const size_t threads = 8;

	for (size_t i = 0; i < threads; i++)
		std::thread(tasks()[i * tasks().size() / threads]).detach();
	std::this_thread::sleep_for(std::chrono::milliseconds(200));
	std::puts("ready");
	std::fflush(stdout);
	pause();
}

#else

#include <algorithm>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

namespace part0000 {

template <int N> struct Record {
	std::string name;
	std::vector<int> values;
};

template <int N> struct Stage {
	std::map<std::string, std::shared_ptr<Record<N>>> by_name;
	std::unordered_map<int, Record<N>> by_id;
	std::vector<Record<N>> log;

	FRAME void run(const std::function<void()> &next)
	{
		for (int id = 0; id < 3; id++) {
			log.push_back(by_id[id] = { std::to_string(id), { id, N } });
			by_name[log.back().name] = std::make_shared<Record<N>>(log.back());
		}
		std::sort(log.begin(), log.end(), [](auto &a, auto &b) { return a.name < b.name; });
		next();
		NO_TAIL_CALL();
	}
};

template <int N> void descend()
{
	Stage<N>().run(descend<N - 1>);
}

template <> void descend<0>()
{
	std::mutex lock;
	std::unique_lock<std::mutex> held(lock);

	std::condition_variable().wait(held, [] { return false; });
}

static const bool registered = (tasks().push_back(descend<4>), true);

}

#endif
