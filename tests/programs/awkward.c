/* Live processes that defeat other tools, one for each MODE. Prints "ready" once it is in place. */
#define _GNU_SOURCE
#include "frames.h"

#include <alloca.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static volatile int forever = 1;
static volatile long sink;
static char **arguments;

static void announce(void)
{
	if (write(1, "ready\n", 6) != 6)
		abort();
}

FRAME static void rest(void)
{
	announce();
	while (forever)
		pause();
}

static void start(void *(*run)(void *))
{
	pthread_t thread;

	if (pthread_create(&thread, NULL, run, NULL) || pthread_detach(thread))
		abort();
}

FRAME static void *resting_thread(void *unused)
{
	prctl(PR_SET_NAME, "resting");
	rest();
	NO_TAIL_CALL();
	return unused;
}

FRAME static void spin(void)
{
	while (forever)
		sink++;
}

FRAME static void *spinning_thread(void *unused)
{
	prctl(PR_SET_NAME, "spinning");
	announce();
	spin();
	NO_TAIL_CALL();
	return unused;
}

FRAME static void in_thread(void)
{
	start(resting_thread);
	while (forever)
		pause();
}

FRAME static void with_spinner(void)
{
	start(spinning_thread);
	while (forever)
		pause();
}

FRAME static void main_exits(void)
{
	start(resting_thread);
	pthread_exit(NULL);
}

/* The parent of a vfork is in state D until its child execs or exits. */
FRAME static void in_vfork(void)
{
	if (vfork() == 0)
		rest();
	NO_TAIL_CALL();
}

FRAME static void *brief_thread(void *unused)
{
	usleep(200);
	return unused;
}

FRAME static void churns(void)
{
	announce();
	while (forever) {
		pthread_t threads[8];

		for (int i = 0; i < 8; i++)
			pthread_create(&threads[i], NULL, brief_thread, NULL);
		for (int i = 0; i < 8; i++)
			pthread_join(threads[i], NULL);
	}
}

FRAME static void execs(void)
{
	if (!getenv("AGAIN"))
		announce();
	setenv("AGAIN", "1", 1);
	for (int i = 0; i < 4; i++)
		start(brief_thread);
	usleep(2000);
	execv(arguments[0], arguments);
}

FRAME static void exits_soon(void)
{
	for (int i = 0; i < 50; i++)
		start(brief_thread);
	usleep(atoi(arguments[2]));
	_exit(0);
}

FRAME static void from_memfd(void)
{
	static char bytes[1 << 16];
	int from = open("/proc/self/exe", O_RDONLY), to = memfd_create("ghost", MFD_CLOEXEC);
	char *words[] = { "ghost", "rest", NULL };

	for (ssize_t size; (size = read(from, bytes, sizeof bytes)) > 0;)
		if (write(to, bytes, size) != size)
			abort();
	fexecve(to, words, environ);
}

FRAME static void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else if (arguments[3])
		announce(), spin();
	else
		rest();
	NO_TAIL_CALL();
}

FRAME static void deep(void)
{
	recurse(atoi(arguments[2]));
	NO_TAIL_CALL();
}

FRAME static void on_signal(int number)
{
	sink = number;
	rest();
	NO_TAIL_CALL();
}

FRAME static void handle(int number, int flags)
{
	static char stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = stack, .ss_size = sizeof stack }, NULL);
	sigaction(number, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = flags }, NULL);
}

FRAME static void interrupted_spin(int flags)
{
	handle(SIGVTALRM, flags);
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_usec = 30000 }, NULL);
	spin();
	NO_TAIL_CALL();
}

FRAME static void in_handler(void)
{
	interrupted_spin(0);
	NO_TAIL_CALL();
}

FRAME static void on_alternate_stack(void)
{
	interrupted_spin(SA_ONSTACK | SA_SIGINFO);
	NO_TAIL_CALL();
}

FRAME static void calls_null(void)
{
	void (*volatile nothing)(void) = NULL;

	handle(SIGSEGV, 0);
	nothing();
	NO_TAIL_CALL();
}

FRAME static void reads_clock(void)
{
	struct timespec now;

	announce();
	while (forever)
		clock_gettime(CLOCK_MONOTONIC, &now);
}

/* Its frame's size is known only at run time, and it is left full of what was there before. */
FRAME static void stretchy(size_t size, int how)
{
	struct epoll_event event;
	char *volatile space = alloca(size);

	(void)space;
	if (how == 'e')
		announce(), epoll_wait(epoll_create1(0), &event, 1, -1), puts("disturbed");
	else if (how == 'p')
		announce(), pause();
	NO_TAIL_CALL();
}

FRAME static void litter(int depth)
{
	if (depth)
		litter(depth - 1);
	else
		stretchy(16, 0);
	NO_TAIL_CALL();
}

FRAME static void over_stale_frames(void)
{
	litter(40);
	stretchy(4096, arguments[2][0]);
	NO_TAIL_CALL();
}

FRAME static void smashed(void)
{
	void *volatile *frame = __builtin_frame_address(0);

	frame[1] = (void *)0x41414141;
	rest();
	NO_TAIL_CALL();
}

FRAME static void undumpable(void)
{
	prctl(PR_SET_DUMPABLE, 0);
	rest();
}

FRAME static void named(void)
{
	prctl(PR_SET_NAME, arguments[2]);
	rest();
}

#define MODE(name)          \
	{                   \
#name, name \
	}
static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
	MODE(rest),       MODE(in_thread),   MODE(with_spinner),
	MODE(main_exits), MODE(in_vfork),    MODE(churns),
	MODE(execs),      MODE(exits_soon),  MODE(from_memfd),
	MODE(deep),       MODE(in_handler),  MODE(on_alternate_stack),
	MODE(calls_null), MODE(reads_clock), MODE(over_stale_frames),
	MODE(smashed),    MODE(undumpable),  MODE(named),
};

int main(int argc, char **argv)
{
	arguments = argv;
	for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
		if (strcmp(argv[1], modes[i].name) == 0)
			modes[i].run();
	return 2;
}
