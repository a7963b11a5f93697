/* Data of every kind, in globals and down a chain of frames. Prints "ready" and sleeps, or with
 * the argument "crash" faults in leaf(). A second argument names a copy of the library to load.
 */
#define _GNU_SOURCE
#include "../frames.h"

#include <complex.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#define USE(value) __asm__ volatile("" ::"g"(value) : "memory")

enum color { RED, GREEN = 5, BLUE = -2 };
enum access { CAN_READ = 1, CAN_WRITE = 2, CAN_RUN = 4 };

struct point {
	int x, y;
};

struct node {
	int value;
	struct node *next;
};

typedef struct {
	const char *name;
	char tag[8];
	enum color color;
	struct point corners[2];
	unsigned ready : 1;
	int level : 5;
	uint64_t wide : 40;
	union {
		uint32_t word;
		uint8_t bytes[4];
	};
	double ratio;
	int (*handler)(int);
} config_t;

struct secret;

extern int library_counter;
extern struct secret *handle;
int library_touch(int local_value);
int other_touch(void);

FRAME static int twice(int number)
{
	return 2 * number;
}

config_t config = { "primary",      "abc", BLUE, { { 1, 2 }, { 3, 4 } }, 1, -7, 0x123456789a,
		    { 0x04030201 }, 0.25,  twice };
struct node ring[3] = { { 10, &ring[1] }, { 20, &ring[2] }, { 30, &ring[0] } };
struct node *head = ring, *nowhere;
int grid[2][3] = { { 1, 2, 3 }, { 4, 5, 6 } };
int zeros[1000], counting[1000];
enum access rights = CAN_READ | CAN_RUN;
bool enabled = true;
char letter = 'q';
int64_t least = INT64_MIN;
uint64_t most = UINT64_MAX;
float single = 1.5f;
long double extended = -2.75L;
double complex wave = 1 + 2 * I;
const char *hostile = "a\"b\n\033[31m\xff caf\xc3\xa9";
const char *wild = (const char *)16;
static volatile int twin = 1;
__thread int per_thread = 3;
__thread char per_thread_aligned[3] __attribute__((aligned(64))) = "xy";

static volatile int seed = 7, crashes;
static int (*late_touch)(int);
static pthread_barrier_t started;

FRAME static void leaf(int depth, double scale, struct point where)
{
	static volatile int calls = 41;

	calls++;
	if (crashes)
		nowhere->value = (int)(depth * scale) + where.x + where.y; /* faults */
	puts("ready");
	fflush(stdout);
	while (seed)
		pause(); /* sleeps */
}

static INLINED void folded(int factor, const char *label)
{
	int product = factor * seed;

	leaf(product, factor / 4.0, (struct point){ product, factor });
	USE(product);
	USE(label);
}

FRAME static void sized(int count)
{
	int squares[count];

	for (int i = 0; i < count; i++)
		squares[i] = i * i;
	USE(&squares[0]);
	folded(count + 2, "inner");
	USE(&squares[0]);
	USE(count);
}

/* Once optimized, `passed` is known only from the caller, and `lost` not at all. */
FRAME void forgetful(int passed, int lost)
{
	USE(passed);
	USE(lost);
	sized(4);
	NO_TAIL_CALL();
}

FRAME static void outer(config_t *settings, long kept)
{
	struct point split = { seed + 1, seed + 2 };
	const int constant = 99;
	char buffer[16] = "on the stack";
	int twin = seed * 100;

	USE(&buffer[0]);
	{
		int twin = seed * 200;

		forgetful(1234, seed);
		USE(twin);
	}
	USE(twin);
	USE(split.x);
	USE(split.y);
	USE(kept);
	USE(constant);
	USE(settings);
}

/* A stop would make its call return. */
FRAME static void *worker(void *argument)
{
	volatile int mine = 77;
	struct epoll_event event;

	pthread_setname_np(pthread_self(), "worker");
	per_thread = 44;
	library_touch(55);
	pthread_barrier_wait(&started);
	epoll_wait(epoll_create1(0), &event, 1, -1);
	puts("disturbed");
	fflush(stdout);
	return mine ? argument : NULL;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	crashes = argc > 1 && strcmp(argv[1], "crash") == 0;
	for (int i = 0; i < 1000; i++)
		counting[i] = i;
	per_thread = 33;
	library_counter += 5;
	library_touch(other_touch() + twin);
	if (argc > 2) {
		late_touch = (int (*)(int))dlsym(dlopen(argv[2], RTLD_NOW), "late_touch");
		late_touch(66);
	}
	pthread_barrier_init(&started, NULL, 2);
	pthread_create(&thread, NULL, worker, NULL);
	pthread_barrier_wait(&started);
	outer(&config, seed * 1000L);
	return handle != NULL;
}
