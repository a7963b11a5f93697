/* Looking at a target: capture, unwind, capture again where needed, name. Decides on stopping. */
#pragma once

#include "inspect/look.h"
#include "runtimes/runtimes.h"

enum stop_policy { STOP_AUTO, STOP_ALL, STOP_NEVER };
extern const char *const stop_policy_names[];

/* How to get the stack of a thread that is running. */
enum running_policy {
	RUNNING_GENTLY, /* look again, then take a perf sample, and only then stop it */
	RUNNING_STOP,   /* at once, since waiting for it to sleep would bias a profile */
	RUNNING_LEAVE,  /* not at all */
};

/* Whose waits get an age. Each costs about as much as capturing the thread. */
enum age_policy {
	AGES_SOME, /* all in a small process, else the first of those that hold work up */
	AGES_ALL,
	AGES_NONE,
	AGES_UNSHOWN, /* only where they may tell who holds a lock: in a few threads, but not one */
};

struct look_options {
	enum symbol_level symbols;
	enum stop_policy stop;
	enum running_policy running;
	enum age_policy ages;
	struct unwind_options unwind;
	uint64_t deadline;
	const char *const *threads; /* --thread selectors, ending with NULL; NULL for all */
	bool leave_tasks;           /* list only the threads */
	bool list_modules;
	bool leave_peers; /* spare the search for other processes that waits lead to */
	/* Stop a sleeping thread for all its registers, where that does it no harm. */
	bool want_all_registers;
};

/* Keeps the walkers' caches from one look to the next. */
struct inspector {
	struct target *target; /* borrowed */
	struct runtimes *runtimes;
};

struct inspector *inspector_new(struct target *t);
void inspector_free(struct inspector *inspector);

static inline void inspector_drop(struct inspector **inspector)
{
	inspector_free(*inspector);
}

/* Looks at every selected task. The caller owns *out. A bad one costs only its own frames. */
struct error *inspector_look(struct inspector *inspector, const struct look_options *options,
			     struct look **out);

/*
 * The same for just these threads, whose snapshot.tid is set and which are otherwise zeroed or
 * were looked at before. It leaves the address space as it is unless a stack calls for a refresh.
 */
void inspector_look_again(struct inspector *inspector, const struct look_options *options,
			  struct look_thread *const *threads, size_t count);

/* Frees the caches that a look has filled. Those of many processes would add up. */
void inspector_rest(struct inspector *inspector);

/* For a process that is gone before it has been seen whole. */
struct error *inspector_exit_error(const struct target *t);

/* Brings the tasks up to date with the threads, and reads each wait afresh, less any peers. */
void inspector_read_waits(struct inspector *inspector, struct look *look);

/*
 * Marks the tasks that nothing can wake, where many wait at one place. That takes a whole core, or
 * STOP_ALL, which then holds the process while its heap is read.
 */
void inspector_prove_leaks(struct inspector *inspector, const struct look_options *options,
			   struct look *look);

/* Captures what can be had of a thread without waking or stopping it. */
void thread_peek(struct target *t, struct thread_snapshot *thread);

/* Whether a later peek finds the thread asleep in the same call as before. */
bool same_sleep(const struct arch *arch, const struct thread_snapshot *before,
		const struct thread_snapshot *after);

/* Adds what sonde did to the thread for a snapshot that is dropped. */
void snapshot_add_effects(struct thread_snapshot *kept, const struct thread_snapshot *dropped);

/* Looks at the threads again, and keeps count of all that sonde has done to them. */
void threads_look_again(struct inspector *inspector, const struct look_options *options,
			struct look_thread *const *threads, size_t count);

/* Whether stopping a thread that was seen asleep can't make its call return or start afresh. */
bool stop_is_harmless(struct target *t, const struct thread_snapshot *thread);
