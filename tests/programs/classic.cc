// Classic hangs, and healthy programs that look much like them. The argument names one.
// Unless a scene says otherwise, a thread sleeps beside it, so that something could still act.
#include "named_threads.h"

#include <arpa/inet.h>
#include <barrier>
#include <condition_variable>
#include <csignal>
#include <ctime>
#include <dlfcn.h>
#include <future>
#include <latch>
#include <linux/futex.h>
#include <mutex>
#include <semaphore.h>
#include <semaphore>
#include <shared_mutex>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>

#define FRAME __attribute__((noinline))

static std::mutex mutex;
static std::condition_variable changed;
static const char *argument;

static void rest()
{
	for (;;)
		pause();
}

// Says that the program is ready once the rest of it sleeps, and then leaves.
static void announce_later()
{
	std::thread(announce_ready).detach();
}

FRAME static void wait_for_change()
{
	std::unique_lock<std::mutex> held(mutex);

	for (;;)
		changed.wait(held);
}

static void beside_sleeper(void (*run)())
{
	start_thread("sleeper", rest);
	start_thread("subject", run);
	announce_ready();
	rest();
}

static int listen_locally(sockaddr_in *address)
{
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(*address);

	*address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, {} };
	if (bind(listener, (sockaddr *)address, size) || listen(listener, 8) ||
	    getsockname(listener, (sockaddr *)address, &size))
		abort();
	dprintf(STDOUT_FILENO, "port %d\n", ntohs(address->sin_port));
	return listener;
}

static int connect_to(const sockaddr_in &address)
{
	int client = socket(AF_INET, SOCK_STREAM, 0);

	if (connect(client, (const sockaddr *)&address, sizeof(address)))
		abort();
	return client;
}

static void unkept_promise()
{
	static std::promise<int> promise;

	beside_sleeper([] { promise.get_future().get(); });
}

static void short_latch()
{
	static std::latch latch(2);

	beside_sleeper([] { latch.arrive_and_wait(); });
}

static void leaked_permit()
{
	static std::counting_semaphore<4> permits(0);

	beside_sleeper([] { permits.acquire(); });
}

static void short_barrier()
{
	static std::barrier<> barrier(2);

	beside_sleeper([] { barrier.arrive_and_wait(); });
}

struct Queue {
	FRAME void push(int item);
};

void Queue::push(int item)
{
	std::unique_lock<std::mutex> held(mutex);

	while (item)
		changed.wait(held);
}

static void full_queue()
{
	beside_sleeper([] { Queue().push(getpid()); });
}

static void waiting_job()
{
	beside_sleeper([] { std::packaged_task<void()>{ wait_for_change }(); });
}

static void join_at_exit()
{
	static pthread_t worker = start_thread("worker", rest);

	atexit([] { pthread_join(worker, nullptr); });
	announce_later();
	exit(0);
}

static void initialise()
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, initialise);
	rest();
}

static void recursive_once()
{
	beside_sleeper(initialise);
}

static std::latch both_started(2);
static int right();

static int after_both(int (*other)())
{
	both_started.arrive_and_wait();
	return other();
}

FRAME static int left()
{
	static int value = after_both(right);

	return value;
}

FRAME static int right()
{
	static int value = after_both(left);

	return value;
}

static void two_statics()
{
	start_thread("left", [] { left(); });
	start_thread("right", [] { right(); });
	announce_ready();
	rest();
}

static void stamp(int)
{
	time_t now = time(nullptr);
	tm parts;

	localtime_r(&now, &parts);
}

// The zone's file is a pipe, which keeps the thread inside the lock until the signal comes.
static void localtime_in_handler()
{
	int ends[2];

	if (pipe(ends))
		abort();
	setenv("TZ", (":/proc/self/fd/" + std::to_string(ends[0])).c_str(), true);
	signal(SIGUSR1, stamp);

	pthread_t subject = start_thread("subject", [] { stamp(0); });

	await_sleepers();
	pthread_kill(subject, SIGUSR1);
	announce_ready();
	rest();
}

// A reader takes the lock again behind a writer that waits. There is no other thread.
static void reread_behind_writer()
{
	static pthread_rwlock_t lock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

	pthread_rwlock_rdlock(&lock);
	start_thread("writer", [] { pthread_rwlock_wrlock(&lock); });
	await_sleepers();
	announce_later();
	pthread_rwlock_rdlock(&lock);
}

// There is no other thread.
static void missing_party()
{
	static pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, nullptr, 3);
	start_thread("party", [] { pthread_barrier_wait(&barrier); });
	announce_later();
	pthread_barrier_wait(&barrier);
}

// The child waits for a pool that only its parent has.
static void pool_lost_in_fork()
{
	std::promise<int> promise;

	start_thread("worker", wait_for_change);
	await_sleepers();
	if (fork() == 0) {
		announce_later();
		promise.get_future().get();
	}
	wait(nullptr);
}

// The library's constructor joins a thread that loads another.
static void constructor_joins()
{
	announce_later();
	dlopen(argument, RTLD_NOW);
}

FRAME static void flood(int connection)
{
	static char bytes[1 << 16];

	while (write(connection, bytes, sizeof(bytes)) > 0)
		continue;
}

// Each side writes all that it has before it reads.
static void both_write()
{
	sockaddr_in address;
	int listener = listen_locally(&address);

	if (fork() == 0)
		flood(accept(listener, nullptr, nullptr));
	close(listener);
	announce_later();
	flood(connect_to(address));
}

static void never_accepts()
{
	sockaddr_in address;

	listen_locally(&address);
	connect_to(address);
	connect_to(address);
	say_ready();
	rest();
}

static sem_t stop;

static void await_signal_by_semaphore()
{
	sem_init(&stop, 0, 0);
	signal(SIGTERM, [](int) { sem_post(&stop); });
	start_thread("worker", wait_for_change);
	announce_later();
	sem_wait(&stop);
}

// The flag holds what a contended lock would.
static void await_signal_by_flag()
{
	static int flag = 2;

	signal(SIGTERM, [](int) { flag = 0; });
	announce_later();
	while (flag)
		syscall(SYS_futex, &flag, FUTEX_WAIT_PRIVATE, 2, nullptr);
}

// The child has inherited the pipe that the parent's handler writes to, and waits for the parent.
static void await_signal_by_pipe()
{
	static int notes[2];
	int orders[2];
	char byte;

	if (pipe(notes) || pipe(orders))
		abort();
	if (fork() == 0) {
		close(orders[1]);
		_exit(read(orders[0], &byte, 1) < 0);
	}
	signal(SIGTERM, [](int) { (void)!write(notes[1], "", 1); });
	say_ready();
	(void)!read(notes[0], &byte, 1);
}

static void await_other_process()
{
	void *shared = mmap(nullptr, sizeof(sem_t), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	sem_init((sem_t *)shared, 1, 0);
	if (fork() == 0)
		rest();
	announce_later();
	sem_wait((sem_t *)shared);
}

static void await_timer()
{
	std::unique_lock<std::mutex> held(mutex);

	announce_later();
	changed.wait_for(held, std::chrono::hours(1));
}

static void prefork()
{
	sockaddr_in address;
	int listener = listen_locally(&address);

	for (int i = 0; i < 3; i++)
		if (fork() == 0)
			accept(listener, nullptr, nullptr);
	announce_later();
	wait(nullptr);
}

static void thread_per_connection()
{
	sockaddr_in address;
	static int listener = listen_locally(&address);
	static std::latch shutdown(1);

	connect_to(address);
	start_thread("handler", [] { recv(accept(listener, nullptr, nullptr), &listener, 1, 0); });
	announce_later();
	shutdown.wait();
}

// The holder lets go every tenth of a second, and the waiter takes its turn.
static void take_turns()
{
	static std::binary_semaphore turns[2] = { std::binary_semaphore(1),
						  std::binary_semaphore(0) };
	static auto play = [](int me) {
		for (;; turns[!me].release()) {
			turns[me].acquire();
			usleep(100000);
		}
	};

	start_thread("left", [] { play(0); });
	start_thread("right", [] { play(1); });
	say_ready();
	rest();
}

// It waits for a lock that it can't have, ten milliseconds at a time.
static void retry_lock()
{
	static std::timed_mutex lock;

	lock.lock();
	start_thread("subject", [] {
		while (!lock.try_lock_for(std::chrono::milliseconds(10)))
			continue;
	});
	say_ready();
	rest();
}

static void spin()
{
	say_ready();
	for (;;)
		__asm__ volatile("");
}

int main(int argc, char **argv)
{
	static const named_job scenes[] = {
		{ "unkept-promise", unkept_promise },
		{ "short-latch", short_latch },
		{ "leaked-permit", leaked_permit },
		{ "short-barrier", short_barrier },
		{ "full-queue", full_queue },
		{ "waiting-job", waiting_job },
		{ "join-at-exit", join_at_exit },
		{ "recursive-once", recursive_once },
		{ "two-statics", two_statics },
		{ "localtime-in-handler", localtime_in_handler },
		{ "reread-behind-writer", reread_behind_writer },
		{ "missing-party", missing_party },
		{ "pool-lost-in-fork", pool_lost_in_fork },
		{ "constructor-joins", constructor_joins },
		{ "both-write", both_write },
		{ "never-accepts", never_accepts },
		{ "await-signal", await_signal_by_semaphore },
		{ "await-signal-by-flag", await_signal_by_flag },
		{ "await-signal-by-pipe", await_signal_by_pipe },
		{ "await-other-process", await_other_process },
		{ "await-timer", await_timer },
		{ "prefork", prefork },
		{ "thread-per-connection", thread_per_connection },
		{ "take-turns", take_turns },
		{ "retry-lock", retry_lock },
		{ "spin", spin },
	};

	argument = argv[argc - 1];
	run_named(scenes, sizeof(scenes) / sizeof(*scenes), argc > 1 ? argv[1] : "");
}
