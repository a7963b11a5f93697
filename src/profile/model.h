/* What a finished profile holds, for the code that sums and renders it. Readers use profile.h. */
#pragma once

#include "base/error.h"
#include "profile/profile.h"
#include "profile/stand_ins.h"

/* A distinct frame. */
struct profile_site {
	struct module *module; /* NULL outside any ELF image */
	uint64_t address;      /* of the instruction being executed: in the module's file, else 0 */
	/* Never NULL, and each link has a function: a nameless frame goes by its module. */
	const struct location *location;
	uint32_t index; /* counts the sites from 0 */
	bool is_kernel, guessed, named_by_runtime, is_nameless;
	bool stands_in; /* for nameless functions of its library, which it called */
};

/* A frame and all its callers: a node of the tree of stacks. */
struct profile_stack {
	const struct profile_stack *caller;
	const struct profile_site *site;
	uint32_t index; /* counts the nodes from 0 */
	bool is_cut;    /* its outermost frames are missing */
	bool guessed;   /* this frame or a caller is */
};

struct stack_table {
	struct map sites, stacks;
	struct site_entry *first_unnamed; /* it and those after it await profile_name_sites */
	struct stand_ins stand_ins;
};

/* The event of a cost that comes from spans. */
#define NO_EVENT (-1)

/* All that one thread spent in one stack and one state. */
struct cost {
	struct profile_thread *thread;
	const struct profile_stack *stack; /* NULL if unknown */
	const struct wait *wait;           /* NULL if none; equal ones compare by address */
	int32_t event;
	enum activity activity;
	uint64_t is_guessed;
	/* The fields above are the key. */
	uint64_t amount; /* nanoseconds, or an event's count */
	uint64_t samples;
};

/* A span, or a sample, on a thread's timeline. */
struct moment {
	uint64_t start;
	uint64_t amount; /* as in its cost */
	const struct cost *cost;
};

struct event_total {
	uint64_t samples, period, duration;
};

struct profile_thread {
	pid_t pid, tid;
	const char *name;                  /* never NULL once the profile is finished */
	uint32_t index;                    /* counts the threads from 0 */
	bool selected;                     /* by --thread */
	VECTOR(struct event_total) events; /* by event, as far as it has any */
	VECTOR(struct moment) spans, samples;
};

struct profile_event {
	const char *name;
	struct event_total total;
};

/* A run of instructions that ended in a taken branch. */
struct run {
	struct profile_thread *thread;
	struct module *module;
	uint64_t start; /* 0 if unknown */
	uint64_t end;   /* the branch */
	/* The fields above are the key. */
	uint64_t count, cycles;
};

struct profile {
	struct profile_options options;
	struct profile_facts facts;
	struct module_store *modules;
	struct warnings *warnings;
	struct map texts, threads, waits, costs, runs;
	struct map only_threads; /* by pid: its thread, or NULL if it has several */
	struct map sleeps;       /* what each stack that was seen asleep waits for */
	struct stack_table stacks;
	VECTOR(struct profile_event) events;
};

/* A thread's key in profile->threads. */
static inline uint64_t thread_key(pid_t pid, pid_t tid)
{
	return (uint64_t)(uint32_t)pid << 32 | (uint32_t)tid;
}

/* Applies what depends on the whole file: the choice of threads, and idle or blocked. */
struct error *profile_finish(struct profile *profile);

/* The end of the time that the profile covers; options.from is its start. */
static inline uint64_t profile_end(const struct profile *profile)
{
	return MIN(profile->facts.duration, profile->options.to);
}

static inline uint64_t profile_duration(const struct profile *profile)
{
	return profile_end(profile) - profile->options.from;
}

/* Gives a location to each site that has none yet. A finished profile's all have one. */
void profile_name_sites(struct profile *profile);

/* Replaces the frames of trace with those of stack. */
void profile_stack_trace(const struct profile_stack *stack, struct trace *trace);

/* Whether a user who types pattern means this function: its name, less any parameters; or a glob.
 */
bool function_matches(const char *pattern, const char *name);
