/*
 * A profile, and how the reader of a file feeds it as a stream. Costs are summed as they come, so
 * memory grows with the distinct stacks, and with the duration only where a timeline is asked for.
 * Times are nanoseconds since the recording began.
 */
#pragma once

#include "inspect/waits/decode.h"

#define PROFILE_EVENTS_MAX 64

/* What a thread is doing. */
enum activity {
	ACTIVITY_ON_CPU,
	ACTIVITY_READY, /* runnable, and waiting for a CPU */
	ACTIVITY_IDLE,
	ACTIVITY_BLOCKED,
	ACTIVITY_ASLEEP, /* idle or blocked: the profile tells which, if there is a stack */
	ACTIVITY_COUNT,
};
extern const char *const activity_names[];

struct profile_options {
	enum symbol_level symbols;
	uint64_t from, to;          /* what lies outside is dropped; to is UINT64_MAX for no end */
	const char *const *threads; /* --thread selectors, ending with NULL; NULL for all */
	const char *const *idle, *const *blocked; /* functions or globs, likewise */
	bool timeline, lock_holders, branches;    /* what the caller will ask for */
};

/* What the file holds and says of itself. The reader fills it in. */
struct profile_facts {
	/* These two are set before the first span. */
	bool has_states;       /* spans cover each thread's life: a recording, or switch events */
	bool has_sleep_stacks; /* spans off the CPU come with stacks */

	bool is_perf_data;
	const struct arch *arch; /* NULL if unknown */
	const char *title;       /* the program or its command line, from profile_text; or NULL */
	const char *backend;     /* "poll" or "perf" for a recording, from profile_text; or NULL */
	double start_time;       /* seconds since the epoch; 0 if unknown */
	uint64_t duration;       /* grows by itself to cover every span and sample */
	uint64_t rate;           /* in Hz; 0 if unknown */
	uint64_t ticks, missed_ticks, lost_records;
	uint64_t disturbed; /* calls that the sampler cut short */
};

struct profile;
struct profile_thread;
struct profile_stack;

/* The store, the warnings and the options' lists are borrowed. */
struct profile *profile_new(const struct profile_options *options, struct module_store *modules,
			    struct warnings *warnings);
void profile_free(struct profile *profile);

struct profile_facts *profile_facts(struct profile *profile);
const struct profile_options *profile_options(const struct profile *profile);
struct module_store *profile_modules(const struct profile *profile);
struct warnings *profile_warnings(const struct profile *profile);

/* A copy of text that lives as long as the profile. NULL for NULL. */
const char *profile_text(struct profile *profile, const char *text);

/* The thread with these ids, made on first use. */
struct profile_thread *profile_thread(struct profile *profile, pid_t pid, pid_t tid);

/* Copies name. A thread is shown, and selected, by the last name that it was given. */
void profile_name_thread(struct profile *profile, struct profile_thread *thread, const char *name);

struct stack_frames {
	/*
	 * Innermost first. Read are module, offset, is_caller, guessed, named_by_runtime and
	 * location, which is from the store's pool. The profile names a frame that has a module and
	 * no location, once for each address, so a reader need not.
	 */
	const struct frame *frames;
	size_t count;
	size_t kernel_count; /* how many of the first are the kernel's */
	bool is_cut;         /* the walk is known to have ended before the outermost frame */
};

/* The profile's one copy of a stack; NULL for an empty one. */
const struct profile_stack *profile_stack(struct profile *profile,
					  const struct stack_frames *frames);

/*
 * What stays the same of a wait for as long as it lasts, as a JSON object on one line, which the
 * caller frees. NULL for WAIT_NONE.
 */
char *wait_lasting_text(const struct wait *wait);

/* The profile's one copy of that part of a wait; NULL for WAIT_NONE. */
const struct wait *profile_wait(struct profile *profile, const struct wait *wait);

/* A stretch of one thread's time. A thread's spans come in order and do not overlap. */
struct profile_span {
	struct profile_thread *thread;
	uint64_t start, duration;
	enum activity activity;
	/* NULL if unknown. On-CPU time without a stack is explained by the thread's samples. */
	const struct profile_stack *stack;
	bool is_guessed;         /* its stack and wait are those of another sleep */
	const struct wait *wait; /* from profile_wait, or NULL */
};

/* Give the activity as a look judged it: the profile applies --idle and --blocked. */
void profile_add_span(struct profile *profile, const struct profile_span *span);

/*
 * Adds an event that is sampled on the CPU, copying its name, and gives its index; or -1 past
 * PROFILE_EVENTS_MAX. Events that only mark switches or carry side records are not added.
 */
int profile_add_event(struct profile *profile, const char *name);

/* One sample of a running thread. */
struct profile_sample {
	struct profile_thread *thread;
	uint64_t time;
	int event;
	uint64_t period; /* how many events it stands for */
	/* The CPU time it stands for: a clock's period, else 1/frequency; 0 if neither is known. */
	uint64_t duration;
	const struct profile_stack *stack;
};

void profile_add_sample(struct profile *profile, const struct profile_sample *sample);

/* False if a sample would be dropped, so that a reader can spare itself the unwinding. */
bool profile_wants_sample(const struct profile *profile, uint64_t time);

/* A taken branch. A module is NULL where the address is in none; from and to are file addresses. */
struct profile_branch {
	struct module *from_module, *to_module;
	uint64_t from, to;
	uint32_t cycles; /* since the branch before; 0 if not counted */
};

/* A sample's branch records, newest first. Needed only if the options ask for branches. */
void profile_add_branches(struct profile *profile, struct profile_thread *thread, uint64_t time,
			  const struct profile_branch *branches, size_t count);
