/* Starting a thread that shares the work of its caller. */
#include "base/helper.h"

#include <sched.h>
#include <signal.h>

unsigned helper_cpu_count(void)
{
	cpu_set_t cpus;

	return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (unsigned)CPU_COUNT(&cpus) : 1;
}

bool helper_start(pthread_t *out, void *(*run)(void *), void *context)
{
	pthread_attr_t attributes;
	cpu_set_t cpus;
	sigset_t all, before;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) != 0 || pthread_attr_init(&attributes) != 0)
		return false;
	/* Left to the scheduler, it often shares its caller's CPU for as long as the work lasts. */
	CPU_CLR(sched_getcpu(), &cpus);
	/* Signals are for the thread that waits on the target, but see mapped_files.h. */
	sigfillset(&all);
	sigdelset(&all, SIGBUS);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	bool started = CPU_COUNT(&cpus) > 0 &&
		       pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus) == 0 &&
		       pthread_create(out, &attributes, run, context) == 0;

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return started;
}

void helper_join(pthread_t helper)
{
	cpu_set_t own, current;

	if (sched_getaffinity(0, sizeof(own), &own) == 0) {
		CPU_ZERO(&current);
		CPU_SET(sched_getcpu(), &current);
		pthread_setaffinity_np(helper, sizeof(current), &current);
		/* A helper that has ended has the id 0, which the kernel takes for the caller. */
		sched_setaffinity(0, sizeof(own), &own);
	}
	pthread_join(helper, NULL);
}
