/* The recorded processes and threads, as fork, exec, mmap and exit change them. */
#pragma once

#include "runtimes/runtimes.h"
#include "profile/perf_data/description.h"
#include "profile/perf_data/kernel.h"
#include "profile/profile.h"

struct recorded_process {
	struct target *target;
	struct runtimes *runtimes; /* NULL until its first sample, and after its exit */
	uint64_t round;            /* in which they last began */
};

struct recorded_thread {
	pid_t pid, tid;
	const char *name;
	struct profile_thread *shown; /* NULL until it has a sample or a span */

	enum { LIFE_UNSEEN, LIFE_KNOWN, LIFE_OVER } life;
	enum activity activity; /* and its start and stack, while the life is known */
	uint64_t since;
	const struct profile_stack *stack;
	const struct profile_stack
		*stack_at_switch; /* of the switch that is about to be reported */
};

/* Set the first three, which are borrowed; the rest starts zeroed. */
struct tasks {
	struct profile *profile;
	const struct description *description;
	struct kernel *kernel;

	struct map processes, threads;
};

void tasks_release(struct tasks *tasks);

/* Each is made on first use. */
struct recorded_process *tasks_process(struct tasks *tasks, pid_t pid);
struct recorded_thread *tasks_thread(struct tasks *tasks, pid_t pid, pid_t tid);
struct profile_thread *tasks_shown_thread(struct tasks *tasks, struct recorded_thread *thread);

/* Each takes the kind of record that it is named for, and gives NULL if that is damaged. */
struct recorded_thread *tasks_fork(struct tasks *tasks, const struct perf_record *record);
struct recorded_thread *tasks_exit(struct tasks *tasks, const struct perf_record *record);
struct recorded_thread *tasks_comm(struct tasks *tasks, const struct perf_record *record);

/* PERF_RECORD_MMAP or PERF_RECORD_MMAP2. False if it is damaged. */
bool tasks_mmap(struct tasks *tasks, const struct perf_record *record);
