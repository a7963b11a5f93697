/* One process that hangs in the way that its argument names. Prints "ready" once it has.
 * In each cycle, "left" holds first and wants second, and "right" the reverse.
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <arpa/inet.h>
#include <malloc.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

#define FUTEX_WAIT_PRIVATE 128 /* musl has no header for it */

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct account {
	long balance;
	pthread_mutex_t lock;
} accounts[5];
static pthread_barrier_t met;
static pthread_t left_thread;
static volatile unsigned long sink;
static int next_account, connection;

static struct timespec in_an_hour(void)
{
	return (struct timespec){ time(NULL) + 3600, 0 };
}

FRAME static void rest(void)
{
	for (;;)
		pause();
}

FRAME static void take_first(void)
{
	pthread_mutex_lock(&first);
	NO_TAIL_CALL();
}

FRAME static void take_second(void)
{
	pthread_mutex_lock(&second);
	NO_TAIL_CALL();
}

FRAME static void take_second_timed(void)
{
	struct timespec limit = in_an_hour();

	pthread_mutex_timedlock(&second, &limit);
}

FRAME static void read_catalog(void)
{
	pthread_rwlock_rdlock(&catalog);
	NO_TAIL_CALL();
}

FRAME static void write_catalog(void)
{
	pthread_rwlock_wrlock(&catalog);
	NO_TAIL_CALL();
}

FRAME static void join_left(void)
{
	pthread_join(left_thread, NULL);
	NO_TAIL_CALL();
}

/* What the two threads hold, and then want. */
static void (*plan[4])(void);

static void play(int side)
{
	if (plan[2 * side])
		plan[2 * side]();
	pthread_barrier_wait(&met);
	plan[2 * side + 1]();
	rest();
}

static void left(void)
{
	play(0);
}

static void right(void)
{
	play(1);
}

static void stage(void (*left_holds)(void), void (*left_wants)(void), void (*right_holds)(void),
		  void (*right_wants)(void))
{
	plan[0] = left_holds, plan[1] = left_wants, plan[2] = right_holds, plan[3] = right_wants;
	pthread_barrier_init(&met, NULL, 2);
	left_thread = start_thread("left", left);
	start_thread("right", right);
}

static void cycle(void)
{
	stage(take_first, take_second, take_second, take_first);
}

static void init_both(int (*set)(pthread_mutexattr_t *, int), int value)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	set(&attributes, value);
	pthread_mutex_init(&first, &attributes);
	pthread_mutex_init(&second, &attributes);
}

static void take_first_twice(void)
{
	take_first();
	take_first();
}

static void recursive(void)
{
	init_both(pthread_mutexattr_settype, PTHREAD_MUTEX_RECURSIVE);
	stage(take_first_twice, take_second, take_second, take_first);
}

static void errorcheck(void)
{
	init_both(pthread_mutexattr_settype, PTHREAD_MUTEX_ERRORCHECK);
	cycle();
}

static void robust(void)
{
	init_both(pthread_mutexattr_setrobust, PTHREAD_MUTEX_ROBUST);
	cycle();
}

static void shared(void)
{
	init_both(pthread_mutexattr_setpshared, PTHREAD_PROCESS_SHARED);
	cycle();
}

/* The kernel refuses a cycle of these, so only one of the two inherits priority. */
static void inherit(void)
{
	init_both(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&first, NULL);
	cycle();
}

static void inherit_both(void)
{
	init_both(pthread_mutexattr_setprotocol, PTHREAD_PRIO_INHERIT);
	cycle();
}

static void timed(void)
{
	stage(take_first, take_second_timed, take_second, take_first);
}

static void rwlock_reader(void)
{
	stage(take_first, read_catalog, write_catalog, take_first);
}

static void rwlock_writer(void)
{
	stage(take_first, write_catalog, write_catalog, take_first);
}

static void read_lock(void)
{
	stage(take_first, write_catalog, read_catalog, take_first);
}

static void join(void)
{
	stage(NULL, take_second, take_second, join_left);
}

static void self(void)
{
	start_thread("left", take_first_twice);
}

static void await_change(void)
{
	pthread_cond_wait(&changed, &second);
}

static void signal_then_take_first(void)
{
	take_second();
	pthread_cond_signal(&changed);
	take_first();
}

static void take_both(void)
{
	take_first();
	take_second();
}

/* "left" has been signalled, and can't take its mutex back. */
static void relock(void)
{
	stage(take_both, await_change, NULL, signal_then_take_first);
}

FRAME static void transfer(void)
{
	int from = __atomic_fetch_add(&next_account, 1, __ATOMIC_SEQ_CST);
	int to = from < 3 ? (from + 1) % 3 : 7 - from;

	pthread_mutex_lock(&accounts[from].lock);
	pthread_barrier_wait(&met);
	pthread_mutex_lock(&accounts[to].lock);
	NO_TAIL_CALL();
}

/* A cycle of three and a cycle of two. */
static void rings(void)
{
	pthread_barrier_init(&met, NULL, 5);
	for (int i = 0; i < 5; i++)
		start_thread("teller", transfer);
}

static void take_first_and_tell(void)
{
	take_first();
	dprintf(STDOUT_FILENO, "owner %ld\n", syscall(SYS_gettid));
}

static void abandoned(void)
{
	pthread_join(start_thread("quitter", take_first_and_tell), NULL);
	start_thread("left", take_first);
	start_thread("right", take_first);
}

static void wait_when_main_has_gone(void)
{
	start_thread("left", take_first);
	announce_ready();
	rest();
}

static void main_exits(void)
{
	take_first();
	start_thread("herald", wait_when_main_has_gone);
	pthread_exit(NULL);
}

FRAME static void query_database(void)
{
	char reply;

	take_second();
	sink = recv(connection, &reply, 1, 0);
}

/* Three "client" threads wait for "middle", which waits for "holder", which reads a socket. */
static void chain(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	socklen_t size = sizeof(address);
	int server = socket(AF_INET, SOCK_STREAM, 0);

	connection = socket(AF_INET, SOCK_STREAM, 0);
	if (bind(server, (void *)&address, size) || listen(server, 1) ||
	    getsockname(server, (void *)&address, &size) ||
	    connect(connection, (void *)&address, size))
		abort();
	dprintf(STDOUT_FILENO, "port %d\n", ntohs(address.sin_port));
	start_thread("holder", query_database);
	await_sleepers();
	start_thread("middle", take_both);
	await_sleepers();
	for (int i = 0; i < 3; i++)
		start_thread("client", take_first);
}

static void convoy(void)
{
	chain();
	for (int i = 0; i < 5; i++)
		start_thread("waiter", take_second);
}

static void lock_stdout(void)
{
	flockfile(stdout);
}

static void stdio(void)
{
	stage(take_first, lock_stdout, lock_stdout, take_first);
}

static void allocate(void)
{
	sink = (unsigned long)malloc(5000);
}

/* malloc_stats holds the arena's lock while it prints to stderr, which ends up here. */
static ssize_t write_never(void *cookie, const char *bytes, size_t size)
{
	(void)cookie, (void)bytes;
	pthread_barrier_wait(&met);
	rest();
	return (ssize_t)size;
}

static void allocate_later(void)
{
	pthread_barrier_wait(&met);
	allocate();
}

static void arena(void)
{
#ifdef __GLIBC__
	mallopt(M_ARENA_MAX, 1);
	pthread_barrier_init(&met, NULL, 2);
	stderr = fopencookie(NULL, "w", (cookie_io_functions_t){ .write = write_never });
	setvbuf(stderr, NULL, _IONBF, 0);
	start_thread("left", allocate_later);
	await_sleepers();
	say_ready();
	malloc_stats();
#endif
}

/* A lock of the program's own that has the very bytes of a mutex held by its waiter. */
static void wait_on_lookalike(void)
{
	static int words[10] = { 2, 0, 0, 1 };

	words[2] = (int)syscall(SYS_gettid);
	syscall(SYS_futex, words, FUTEX_WAIT_PRIVATE, 2, NULL);
}

static void lookalike(void)
{
	start_thread("left", wait_on_lookalike);
}

FRAME static void mix(void)
{
	for (int i = 0; i < 100; i++)
		sink = sink * 31 + 7;
}

FRAME static void stir(void)
{
	for (int i = 0; i < 100; i++)
		sink = sink * 33 + 5;
}

FRAME static void churn(void)
{
	for (;;) {
		mix();
		stir();
		for (int i = 0; i < 100; i++)
			sink = sink * 35 + 3;
	}
}

static void hold_and_churn(void)
{
	take_first();
	say_ready();
	churn();
}

static void spin(void)
{
	pthread_join(start_thread("spinner", hold_and_churn), NULL);
}

static void take_first_when_held(void)
{
	while (!sink)
		usleep(1000);
	take_first();
}

static void spin_holding(void)
{
	start_thread("left", take_first_when_held);
	spin();
}

static void await_work(void)
{
	take_second();
	await_change();
}

static void idle(void)
{
	left_thread = start_thread("worker", await_work);
	start_thread("joiner", join_left);
}

static void ignore(int number)
{
	(void)number;
}

static void signal_left(void)
{
	say_ready();
	for (;; usleep(20000))
		pthread_kill(left_thread, SIGUSR1);
}

/* A deadlock in which one thread keeps waking for a signal handler. */
static void pestered(void)
{
	signal(SIGUSR1, ignore);
	cycle();
	await_sleepers();
	signal_left();
}

int main(int argc, char **argv)
{
	static const struct named_job scenes[] = {
		{ "cycle", cycle },
		{ "recursive", recursive },
		{ "errorcheck", errorcheck },
		{ "robust", robust },
		{ "shared", shared },
		{ "inherit", inherit },
		{ "inherit-both", inherit_both },
		{ "timed", timed },
		{ "rwlock-reader", rwlock_reader },
		{ "rwlock-writer", rwlock_writer },
		{ "read-lock", read_lock },
		{ "join", join },
		{ "self", self },
		{ "relock", relock },
		{ "rings", rings },
		{ "abandoned", abandoned },
		{ "main-exits", main_exits },
		{ "chain", chain },
		{ "convoy", convoy },
		{ "stdio", stdio },
		{ "arena", arena },
		{ "lookalike", lookalike },
		{ "spin", spin },
		{ "spin-holding", spin_holding },
		{ "idle", idle },
		{ "pestered", pestered },
	};

	run_named(scenes, sizeof(scenes) / sizeof(*scenes), argc > 1 ? argv[1] : "");
	announce_ready();
	rest();
}
