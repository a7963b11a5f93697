// "left" and "right" deadlock on a std::mutex and a std::recursive_mutex. "timed" and "shared"
// queue behind them on a std::timed_mutex and a std::shared_mutex, and "waiter" awaits a condition.
#include "frames.h"
#include "named_threads.h"

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <shared_mutex>

namespace bank
{
std::mutex ledger;
std::recursive_mutex journal;
std::timed_mutex vault;
std::shared_mutex rates;
pthread_barrier_t met;

FRAME void deposit()
{
	std::scoped_lock held(ledger, vault, rates);
	pthread_barrier_wait(&met);
	std::lock_guard<std::recursive_mutex> wanted(journal); // left waits here
}

FRAME void audit()
{
	std::lock_guard<std::recursive_mutex> held(journal);
	pthread_barrier_wait(&met);
	std::unique_lock<std::mutex> wanted(ledger); // right waits here
}
} // namespace bank

int main()
{
	pthread_barrier_init(&bank::met, nullptr, 2);
	start_thread("left", bank::deposit);
	start_thread("right", bank::audit);
	await_sleepers();
	start_thread("timed", [] { (void)bank::vault.try_lock_for(std::chrono::hours(1)); });
	start_thread("shared", [] { bank::rates.lock_shared(); });
	start_thread("waiter", [] {
		std::mutex lock;
		std::unique_lock<std::mutex> held(lock);
		std::condition_variable().wait(held, [] { return false; });
	});
	announce_ready();
	for (;;)
		pause();
}
