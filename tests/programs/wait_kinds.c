/* A thread in each kind of wait, named "KIND" or "KIND.VARIANT". Main holds every lock, and prints
 * "port N" for its listening socket, "child PID", and "ready". It makes files in its directory.
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <arpa/inet.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <time.h>

#define HOUR 3600
#define WAIT(name, ...)                             \
	FRAME static void name(void)                \
	{                                           \
		for (;;)                            \
			sink = (long)(__VA_ARGS__); \
	}

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t catalog = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_arrived = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static pthread_barrier_t start_line;
static sem_t tickets;
static pthread_t sleeper;
static struct timespec later;
static int silent[2], full[2], listener, tcp, local;
static pid_t child;
static char bytes[1 << 17];
static volatile long sink;

static int await_work(const struct timespec *limit)
{
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static pthread_cond_t tick = PTHREAD_COND_INITIALIZER;

	pthread_mutex_lock(&lock);
	return limit ? pthread_cond_timedwait(&tick, &lock, limit)
		     : pthread_cond_wait(&work_arrived, &lock);
}

static int select_silent(void)
{
	fd_set set;

	FD_ZERO(&set);
	FD_SET(silent[0], &set);
	return select(silent[0] + 1, &set, NULL, NULL, NULL);
}

static int await_signal(void)
{
	sigset_t set;
	int number;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	return sigwait(&set, &number);
}

WAIT(in_mutex, pthread_mutex_lock(&table_lock))
WAIT(in_timed_mutex, pthread_mutex_timedlock(&table_lock, &later))
WAIT(in_read_lock, pthread_rwlock_rdlock(&catalog))
WAIT(in_write_lock, pthread_rwlock_wrlock(&catalog))
WAIT(in_condvar, await_work(NULL))
WAIT(in_timed_condvar, await_work(&later))
WAIT(in_semaphore, sem_wait(&tickets))
WAIT(in_timed_semaphore, sem_timedwait(&tickets, &later))
WAIT(in_barrier, pthread_barrier_wait(&start_line))
WAIT(in_join, pthread_join(sleeper, NULL))
WAIT(in_pause, pause())
WAIT(in_once, pthread_once(&once, in_pause))
WAIT(in_flock, flock(open("locked", O_RDONLY), LOCK_SH))
WAIT(in_pipe_read, read(silent[0], bytes, 1))
WAIT(in_pipe_write, write(full[1], bytes, sizeof(bytes)))
WAIT(in_tcp, recv(tcp, bytes, 1, 0))
WAIT(in_unix, read(local, bytes, 1))
WAIT(in_open, open("fifo", O_RDONLY))
WAIT(in_poll, poll(&(struct pollfd){ tcp, POLLIN, 0 }, 1, HOUR * 1000))
WAIT(in_select, select_silent())
WAIT(in_epoll, epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1))
WAIT(in_accept, accept(listener, NULL, NULL))
WAIT(in_sleep, nanosleep(&(struct timespec){ HOUR, 0 }, NULL))
WAIT(in_sigwait, await_signal())
WAIT(in_waitpid, waitpid(child, NULL, 0))
WAIT(in_eventfd, read(eventfd(0, 0), bytes, 8))

static int serve_and_connect(void *address, socklen_t size, int *server)
{
	int family = ((struct sockaddr *)address)->sa_family,
	    client = socket(family, SOCK_STREAM, 0);

	*server = socket(family, SOCK_STREAM, 0);
	if (bind(*server, address, size) || listen(*server, 1) ||
	    getsockname(*server, address, &size) || connect(client, address, size) ||
	    accept(*server, NULL, NULL) < 0)
		abort();
	return client;
}

static void prepare(void)
{
	struct sockaddr_in ip = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	struct sockaddr_un path = { AF_UNIX, "service.sock" };
	int server;

	if (!(child = fork()))
		in_pause();
	unlink(path.sun_path);
	tcp = serve_and_connect(&ip, sizeof(ip), &listener);
	local = serve_and_connect(&path, sizeof(path), &server);
	dprintf(STDOUT_FILENO, "port %d\nchild %d\n", ntohs(ip.sin_port), child);
	unlink("locked");
	mkfifo("fifo", 0666);
	if (pipe(silent) || pipe(full) || flock(creat("locked", 0666), LOCK_EX))
		abort();
	later.tv_sec = time(NULL) + HOUR;
	pthread_mutex_lock(&table_lock);
	pthread_rwlock_wrlock(&catalog);
	pthread_barrier_init(&start_line, NULL, 3);
	sem_init(&tickets, 0, 0);
}

int main(void)
{
	static const struct named_job waits[] = {
		{ "mutex", in_mutex },           { "mutex.timed", in_timed_mutex },
		{ "rwlock.read", in_read_lock }, { "rwlock.write", in_write_lock },
		{ "condvar", in_condvar },       { "condvar.timed", in_timed_condvar },
		{ "semaphore", in_semaphore },   { "semaphore.timed", in_timed_semaphore },
		{ "barrier", in_barrier },       { "join", in_join },
		{ "futex.once", in_once },       { "file-lock", in_flock },
		{ "pipe.read", in_pipe_read },   { "pipe.write", in_pipe_write },
		{ "socket.tcp", in_tcp },        { "socket.unix", in_unix },
		{ "file.open", in_open },        { "poll", in_poll },
		{ "poll.select", in_select },    { "poll.epoll", in_epoll },
		{ "accept", in_accept },         { "signal.wait", in_sigwait },
		{ "child", in_waitpid },         { "other.eventfd", in_eventfd },
	};

	prepare();
	prctl(PR_SET_NAME, "signal.main");
	sleeper = start_thread("sleep", in_sleep);
	start_thread("signal.once", in_once);
	await_sleepers();
	for (size_t i = 0; i < sizeof(waits) / sizeof(*waits); i++)
		start_thread(waits[i].name, waits[i].run);
	announce_ready();
	in_pause();
}
