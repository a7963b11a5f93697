/*
 * A thread's se.exec_start is the clock of the CPU that it last ran on. Each CPU's clock leaves out
 * its own stolen and interrupt time, so it is compared with that of a thread of ours on that CPU.
 */
#include "targets/live/ages.h"

#include "base/duration.h"
#include "base/file.h"
#include "targets/live/proc_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>

/* A real-time thread may keep a CPU from us for good. */
#define VISIT_MAX_NS (100 * NS_PER_MS)
#define OFFSET_LASTS_NS NS_PER_S

/* How far a CPU's clock is ahead of clock_now. */
struct offset {
	int64_t ns;
	bool is_known;
	uint64_t measured_at;
};

/* 0 if the kernel doesn't tell. */
static uint64_t read_last_run(const char *path)
{
	char text[512];
	char *point;

	if (file_read_short(AT_FDCWD, path, text, sizeof(text)) <= 0)
		return 0;

	const char *line = strstr(text, "\nse.exec_start"),
		   *colon = line ? strchr(line, ':') : NULL;
	uint64_t ms = colon ? strtoull(colon + 1, &point, 10) : 0;

	return ms && *point == '.' ? ms * NS_PER_MS + strtoull(point + 1, NULL, 10) : 0;
}

static void *measure_here(void *result)
{
	struct offset *offset = result;
	struct timespec used;

	/* Asking for its CPU time brings this thread's record up to date. */
	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);

	uint64_t last_run = read_last_run("/proc/thread-self/sched");

	/* The clock is read last, so that a delay makes ages too small and never too large. */
	offset->ns = (int64_t)(last_run - clock_now());
	offset->is_known = last_run != 0;
	return NULL;
}

static void visit(int cpu, struct offset *offset)
{
	/* glibc before 2.31 can join only by the wall clock. */
	uint64_t end = (uint64_t)(clock_wall_seconds() * NS_PER_S) + VISIT_MAX_NS;
	struct timespec until = { (time_t)(end / NS_PER_S), (long)(end % NS_PER_S) };
	pthread_attr_t attributes;
	pthread_t visitor;
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(cpus), &cpus);

	bool started = pthread_create(&visitor, &attributes, measure_here, offset) == 0;

	pthread_attr_destroy(&attributes);
	if (!started || pthread_timedjoin_np(visitor, NULL, &until) == 0)
		return;
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	pthread_setaffinity_np(visitor, sizeof(cpus), &cpus);
	pthread_join(visitor, NULL);
	offset->is_known = false;
}

static const struct offset *offset_of(int cpu)
{
	static struct offset offsets[CPU_SETSIZE];
	struct offset *offset = &offsets[cpu];

	if (offset->measured_at && clock_now() - offset->measured_at < OFFSET_LASTS_NS)
		return offset;
	offset->is_known = false;
	if (sched_getcpu() == cpu)
		measure_here(offset);
	if (sched_getcpu() != cpu || !offset->is_known) {
		offset->is_known = false;
		visit(cpu, offset);
	}
	offset->measured_at = clock_now();
	return offset;
}

/* -1 if unknown. */
static int read_last_cpu(pid_t tid)
{
	struct proc_stat stat;
	uint64_t cpu = proc_stat_read(AT_FDCWD, tid, &stat)
			       ? proc_stat_number(&stat, STAT_PROCESSOR)
			       : CPU_SETSIZE;

	return cpu < CPU_SETSIZE ? (int)cpu : -1;
}

static uint64_t read_age(pid_t pid, pid_t tid)
{
	char sched[64];

	snprintf(sched, sizeof(sched), "/proc/%d/task/%d/sched", pid, tid);

	uint64_t now = clock_now(), last_run = read_last_run(sched);
	int cpu = last_run ? read_last_cpu(tid) : -1;
	const struct offset *offset = cpu >= 0 ? offset_of(cpu) : NULL;

	/* Had it run between the two files, the time and the CPU might not belong together. */
	if (!offset || !offset->is_known || read_last_run(sched) != last_run)
		return 0;
	return (uint64_t)MAX((int64_t)(now - last_run) + offset->ns, (int64_t)NS_PER_US);
}

void ages_read(pid_t pid, struct thread_snapshot *const *threads, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		struct thread_snapshot *thread = threads[i];

		if (thread->state != THREAD_RUNNING && thread->state != THREAD_ZOMBIE &&
		    !thread->gone)
			thread->asleep_ns = read_age(pid, thread->tid);
	}
}
