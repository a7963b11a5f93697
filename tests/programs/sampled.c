/*
 * Things for a sampler to follow, one for each mode:
 *
 *	spin N       N threads that never sleep; SIGUSR1 prints the work done and the time
 *	pauses       a busy thread that prints, in microseconds, how long each stop held it
 *	serve        a thread that naps and works in turn, on a CPU that it shares with spinners
 *	grow PLUGIN  on SIGUSR1 starts a thread, runs in PLUGIN, and execs itself from that thread
 *	handover     a lock that passes from "first" to "second" on SIGUSR1, while "third" sleeps on
 *	pipe         large writes to a pipe, printing "disturbed" for any that is cut short
 *	kernel       a thread that spends its time inside system calls
 *	churn        threads that come and go, after the main thread has exited
 *	wakers N     N sleepers beside a busy thread; after SIGUSR1 each wakes once, and sleeps
 *elsewhere burn MS      uses that much CPU time, and exits
 *
 * With -DPLUGIN -shared it is the plugin.
 */
#define _GNU_SOURCE
#include "frames.h"

#include <time.h>

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

static INLINED void use_cpu(double duration)
{
	for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + duration;
	     seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 200000; i++) /* the hot loop */
			;
}

#ifdef PLUGIN

FRAME void in_plugin(void)
{
	use_cpu(0.2);
}

#else

#include "named_threads.h"

#include <dlfcn.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>

static char **arguments;
static sigset_t go_signal;
static atomic_ulong work_done;
static pthread_mutex_t prize = PTHREAD_MUTEX_INITIALIZER;
static sem_t prize_taken;
static int pipe_ends[2];

static void await_go(void)
{
	int number;

	sigwait(&go_signal, &number);
}

FRAME static void spin(void)
{
	for (unsigned long value = 1;; work_done++)
		for (int i = 0; i < 10000; i++) {
			value = value * 6364136223846793005U + 1;
			__asm__ volatile("" : "+r"(value));
		}
}

static void run_spinners(void)
{
	for (int i = 0; i < atoi(arguments[2]); i++)
		start_thread("spinner", spin);
	say_ready();
	for (;;) {
		await_go();
		dprintf(1, "%lu %.6f\n", work_done, seconds(CLOCK_MONOTONIC));
	}
}

static long voluntary_switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw;
}

/* Of the gaps in its clock readings, only a stop's comes with a voluntary switch. */
FRAME static void time_pauses(void)
{
	say_ready();

	long switches = voluntary_switches();

	for (double before = seconds(CLOCK_MONOTONIC), now;; before = now) {
		now = seconds(CLOCK_MONOTONIC);
		if (now - before < 3e-6 || voluntary_switches() == switches)
			continue;
		dprintf(1, "%.0f\n", (seconds(CLOCK_MONOTONIC) - before) * 1e6);
		switches = voluntary_switches();
		now = seconds(CLOCK_MONOTONIC);
	}
}

FRAME static void work(void)
{
	for (volatile int i = 0; i < 1000000; i++)
		;
}

/* Under the batch policy a woken thread preempts no other, and so waits for its turn. */
FRAME static void serve(void)
{
	sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){ 0 });
	start_thread("spinner", spin);
	start_thread("spinner", spin);
	say_ready();
	for (;;) {
		usleep(2000);
		work();
	}
}

FRAME static void in_new_thread(void)
{
	void (*in_plugin)(void) = dlsym(dlopen(arguments[2], RTLD_NOW), "in_plugin");

	in_plugin();
	execl("/proc/self/exe", "sampled", "burn", "300", NULL);
}

FRAME static void burn(void)
{
	use_cpu(atoi(arguments[2]) / 1e3);
	NO_TAIL_CALL();
}

FRAME static void hold_first(void)
{
	pthread_mutex_lock(&prize);
	sem_post(&prize_taken);
	await_go();
	pthread_mutex_unlock(&prize);
	for (;;)
		pause();
}

FRAME static void want_prize(void)
{
	pthread_mutex_lock(&prize);
	for (;;)
		pause();
}

static void run_handover(void)
{
	sem_init(&prize_taken, 0, 0);
	start_thread("first", hold_first);
	sem_wait(&prize_taken);
	start_thread("second", want_prize);
	await_sleepers();
	start_thread("third", want_prize);
	announce_ready();
}

FRAME static void write_much(void)
{
	static char bytes[1 << 20];

	for (;;)
		if (write(pipe_ends[1], bytes, sizeof(bytes)) != sizeof(bytes))
			dprintf(1, "disturbed: write\n");
}

FRAME static void read_much(void)
{
	static char bytes[1 << 16];

	for (int reads = 0; read(pipe_ends[0], bytes, sizeof(bytes)) > 0;)
		if (++reads == 1000)
			say_ready();
}

FRAME static void call_kernel(void)
{
	static char bytes[1 << 16];
	int self = open("/proc/self/exe", O_RDONLY);

	say_ready();
	while (pread(self, bytes, sizeof(bytes), 0) > 0)
		;
}

FRAME static void live_briefly(void)
{
	use_cpu(0.002);
	usleep(10000);
	NO_TAIL_CALL();
}

FRAME static void churn(void)
{
	say_ready();
	for (;;)
		pthread_join(start_thread("brief", live_briefly), NULL);
}

FRAME static void sleep_again(void)
{
	for (;;)
		pause();
}

FRAME static void wake_once(void)
{
	sem_wait(&prize_taken);
	sleep_again();
	NO_TAIL_CALL();
}

static void keep_busy(void)
{
	for (;; usleep(3000))
		use_cpu(0.001);
}

static void run_wakers(void)
{
	int count = atoi(arguments[2]);

	sem_init(&prize_taken, 0, 0);
	for (int i = 0; i < count; i++) {
		char *name;

		if (asprintf(&name, "waker-%d", i) > 0)
			start_thread(name, wake_once);
	}
	await_sleepers();
	start_thread("busy", keep_busy);
	say_ready();
	await_go();
	for (int i = 0; i < count; i++, usleep(3000))
		sem_post(&prize_taken);
}

static int mode_is(const char *name)
{
	return strcmp(arguments[1], name) == 0;
}

int main(int count, char **words)
{
	arguments = words;
	sigaddset(&go_signal, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &go_signal, NULL);
	if (count < 2 || pipe(pipe_ends))
		return 2;
	if (mode_is("burn")) {
		burn();
		return 0;
	}
	if (mode_is("spin")) {
		run_spinners();
	} else if (mode_is("pauses")) {
		start_thread("timer", time_pauses);
	} else if (mode_is("serve")) {
		start_thread("server", serve);
	} else if (mode_is("grow")) {
		say_ready();
		await_go();
		start_thread("late", in_new_thread);
	} else if (mode_is("handover")) {
		run_handover();
	} else if (mode_is("wakers")) {
		run_wakers();
	} else if (mode_is("pipe")) {
		start_thread("writer", write_much);
		start_thread("reader", read_much);
	} else if (mode_is("kernel")) {
		start_thread("caller", call_kernel);
	} else if (mode_is("churn")) {
		start_thread("churner", churn);
		pthread_exit(NULL);
	}
	for (;;)
		pause();
}

#endif
