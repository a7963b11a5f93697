/* A parent and a child that hang on each other in the way that the argument names. Prints
 * "child PID" and "ready" just before they do. The locked files are "a" and "b".
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <sys/file.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>

static struct shared {
	pthread_barrier_t met;
	pthread_mutex_t locks[2];
} * shared;
static pthread_mutex_t private_lock = PTHREAD_MUTEX_INITIALIZER;
static char block[1 << 20];
static pid_t child;

FRAME static void rest(void)
{
	for (;;)
		pause();
}

/* Gives 0 in the parent and 1 in the child. */
static int split(void)
{
	child = fork();
	if (child)
		dprintf(STDOUT_FILENO, "child %d\n", child);
	else
		prctl(PR_SET_NAME, "child");
	return !child;
}

static void meet(void)
{
	pthread_barrier_wait(&shared->met);
	if (child)
		say_ready();
}

static int open_file(int which)
{
	return open(which ? "b" : "a", O_RDWR | O_CREAT, 0666);
}

FRAME static void lock_flock(int which)
{
	flock(open_file(which), LOCK_EX);
	NO_TAIL_CALL();
}

FRAME static void lock_range(int which, int command, off_t start)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = start, .l_len = 10 };

	fcntl(open_file(which), command, &range);
}

static void lock_ofd(int which)
{
	lock_range(which, F_OFD_SETLKW, 0);
}

FRAME static void lock_mutex(int which)
{
	pthread_mutex_lock(&shared->locks[which]);
	NO_TAIL_CALL();
}

static void cross(void (*lock)(int))
{
	int side = split();

	lock(side);
	meet();
	lock(!side);
}

static void flocks(void)
{
	cross(lock_flock);
}

static void ofd(void)
{
	cross(lock_ofd);
}

static void mutexes(void)
{
	cross(lock_mutex);
}

static void flock_twice(void)
{
	lock_flock(0);
	say_ready();
	lock_flock(0);
}

/* The kernel refuses a cycle of POSIX locks alone, so this one goes through waitpid. */
static void posix(void)
{
	lock_range(0, F_SETLKW, 0);
	if (split()) {
		meet();
		lock_range(0, F_SETLKW, 5);
	}
	meet();
	waitpid(child, NULL, 0);
}

/* Another child holds a different range of the same file. */
static void ranges(void)
{
	if (!fork()) {
		lock_range(0, F_SETLKW, 0);
		pthread_barrier_wait(&shared->met);
		rest();
	}
	pthread_barrier_wait(&shared->met);
	if (split()) {
		lock_range(0, F_SETLKW, 100);
		meet();
		rest();
	}
	meet();
	lock_range(0, F_SETLKW, 105);
}

/* The process that took the lock has exited, and left it to a child of its own. */
static void inherited(void)
{
	pid_t taker = fork();

	if (!taker) {
		lock_flock(0);
		if (split())
			rest();
		_exit(0);
	}
	waitpid(taker, NULL, 0);
	say_ready();
	lock_flock(0);
}

FRAME static void fill(int fd)
{
	while (write(fd, block, sizeof(block)) > 0)
		continue;
}

/* The parent waits for a child whose output it doesn't read. */
static void full_pipe(void)
{
	int ends[2];

	if (pipe(ends))
		abort();
	int side = split();

	close(ends[!side]);
	meet();
	if (side)
		fill(ends[1]);
	wait(NULL);
}

static void two_pipes(void)
{
	int ends[2][2];

	if (pipe(ends[0]) || pipe(ends[1]))
		abort();
	int side = split();

	close(ends[side][1]);
	close(ends[!side][0]);
	meet();
	_exit(read(ends[side][0], block, 1) != 1);
}

/* The same as a full pipe, but the parent has a thread that could yet read it. */
static void rescuer(void)
{
	start_thread("rescuer", rest);
	full_pipe();
}

static void quiet_child(int ends[2])
{
	int side = split();

	close(ends[!side]);
	meet();
	if (side)
		rest();
	_exit(read(ends[0], block, 1) != 1);
}

static void quiet_pipe(void)
{
	int ends[2];

	if (pipe(ends) == 0)
		quiet_child(ends);
}

static void quiet_socket(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0)
		quiet_child(ends);
}

static void own_pipe(void)
{
	int ends[2];

	say_ready();
	_exit(pipe(ends) || read(ends[0], block, 1) != 1);
}

static void hold_private_lock(void)
{
	pthread_mutex_lock(&private_lock);
	rest();
}

static void forked(void)
{
	start_thread("holder", hold_private_lock);
	await_sleepers();
	if (split()) {
		meet();
		hold_private_lock();
	}
	meet();
	waitpid(child, NULL, 0);
}

static void dead_sharer(void)
{
	if (split()) {
		lock_mutex(0);
		_exit(0);
	}
	waitpid(child, NULL, 0);
	say_ready();
	lock_mutex(0);
}

int main(int argc, char **argv)
{
	static const struct named_job scenes[] = {
		{ "flock", flocks },
		{ "ofd", ofd },
		{ "mutex", mutexes },
		{ "flock-twice", flock_twice },
		{ "posix", posix },
		{ "ranges", ranges },
		{ "inherited", inherited },
		{ "full-pipe", full_pipe },
		{ "two-pipes", two_pipes },
		{ "rescuer", rescuer },
		{ "quiet-pipe", quiet_pipe },
		{ "quiet-socket", quiet_socket },
		{ "own-pipe", own_pipe },
		{ "forked", forked },
		{ "dead-sharer", dead_sharer },
	};
	pthread_barrierattr_t barrier;
	pthread_mutexattr_t mutex;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	pthread_barrierattr_init(&barrier);
	pthread_barrierattr_setpshared(&barrier, PTHREAD_PROCESS_SHARED);
	pthread_barrier_init(&shared->met, &barrier, 2);
	pthread_mutexattr_init(&mutex);
	pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
	pthread_mutex_init(&shared->locks[0], &mutex);
	pthread_mutex_init(&shared->locks[1], &mutex);
	run_named(scenes, sizeof(scenes) / sizeof(*scenes), argc > 1 ? argv[1] : "");
	return 1;
}
