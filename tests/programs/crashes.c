/* Crashes in the way that its first argument names. A second argument names a handler that catches
 * the signal and ends the process in its own way, or is "thread" to crash in a thread.
 */
#define _GNU_SOURCE
#include "frames.h"
#include "named_threads.h"

#include <assert.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/time.h>

struct record {
	char name[40];
	int count;
};

static struct record *volatile missing;
static void (*volatile callback)(void);
static volatile int zero, sink;
static const char *scene;

FRAME static void count_record(void)
{
	missing->count = 1; /* null store */
}

FRAME static void two_bugs(int which)
{
	if (which)
		sink = missing->count;
	else
		missing->name[0] = 1;
}

static void first_bug(void)
{
	two_bugs(zero);
	NO_TAIL_CALL();
}

static void second_bug(void)
{
	two_bugs(!zero);
	NO_TAIL_CALL();
}

FRAME static void measure_name(void)
{
	sink = (int)strlen(missing->name); /* null in libc */
}

FRAME static void notify(void)
{
	callback(); /* null call */
	NO_TAIL_CALL();
}

FRAME static void follow_wild(void)
{
	*(volatile int *)0x7654320 = 1; /* wild store */
}

FRAME static void follow_poison(void)
{
	missing = (struct record *)(uintptr_t)0xdeadbeefdeadbeef;
	missing->count = 2; /* poisoned store */
}

FRAME static void edit_literal(void)
{
	*(volatile char *)"constant" = 'C';
}

FRAME static void read_past_file(void)
{
	sink = *(int *)mmap(NULL, 4096, PROT_READ, MAP_SHARED, open("empty", O_CREAT, 0666), 0);
}

FRAME static void parse_list(void);

FRAME static void parse_item(void)
{
	volatile char buffer[200];

	buffer[zero] = 0;
	if (!buffer[zero])
		parse_list();
	NO_TAIL_CALL();
}

FRAME static void parse_value(void)
{
	parse_item();
	NO_TAIL_CALL();
}

FRAME static void parse_list(void)
{
	parse_value();
	NO_TAIL_CALL();
}

FRAME static void descend(void)
{
	volatile char buffer[300000];

	buffer[zero] = 0;
	if (!buffer[zero])
		descend();
	NO_TAIL_CALL();
}

FRAME static void average(void)
{
	sink = sink / zero; /* division */
}

FRAME static void check_balance(void)
{
	assert(sink > 100 && "malloc is innocent"); /* assertion */
}

FRAME static void release_twice(void)
{
	void *volatile block = malloc(24);

	free(block);
	free(block); /* second free */
	NO_TAIL_CALL();
}

FRAME static void give_up(void)
{
	abort(); /* plain abort */
}

FRAME static void trap(void)
{
	__builtin_trap();
}

static void raise_again(int number)
{
	signal(number, SIG_DFL);
	raise(number);
}

FRAME static void abort_instead(int number)
{
	sink = number;
	abort();
}

static void abort_with_info(int number, siginfo_t *info, void *context)
{
	(void)info, (void)context;
	abort_instead(number);
}

static void hang(int number)
{
	say_ready();
	for (sink = number;;)
		pause();
}

/* No fault at all: an alarm's handler aborts a loop. */
FRAME static void time_out(void)
{
	signal(SIGALRM, abort_instead);
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value = { 0, 10000 } }, NULL);
	for (;;)
		sink++;
}

static void install(const char *how)
{
	static char alternate[1 << 16];
	struct sigaction action = { .sa_handler = raise_again };

	if (strstr(how, "nodefer"))
		action.sa_flags |= SA_NODEFER;
	if (strstr(how, "altstack"))
		action.sa_flags |= SA_ONSTACK;
	if (strstr(how, "abort"))
		action.sa_handler = abort_instead;
	if (strstr(how, "hang"))
		action.sa_handler = hang;
	if (strstr(how, "siginfo"))
		action.sa_flags |= SA_SIGINFO, action.sa_sigaction = abort_with_info;
	sigaltstack(&(stack_t){ .ss_sp = alternate, .ss_size = sizeof(alternate) }, NULL);
	sigaction(SIGSEGV, &action, NULL);
	sigaction(SIGFPE, &action, NULL);
	if (action.sa_handler == raise_again)
		sigaction(SIGABRT, &action, NULL);
}

static void play(void)
{
	static const struct named_job scenes[] = {
		{ "null", count_record },     { "first-bug", first_bug },
		{ "second-bug", second_bug }, { "null-in-libc", measure_name },
		{ "null-call", notify },      { "wild", follow_wild },
		{ "poison", follow_poison },  { "read-only", edit_literal },
		{ "bus", read_past_file },    { "overflow", parse_list },
		{ "large-frames", descend },  { "divide", average },
		{ "assert", check_balance },  { "double-free", release_twice },
		{ "abort", give_up },         { "trap", trap },
		{ "alarm", time_out },
	};

	run_named(scenes, sizeof(scenes) / sizeof(*scenes), scene);
}

int main(int argc, char **argv)
{
	scene = argc > 1 ? argv[1] : "";
	if (argc > 2 && strcmp(argv[2], "thread") == 0)
		pthread_join(start_thread("worker", play), NULL);
	if (argc > 2)
		install(argv[2]);
	play();
	return 1;
}
