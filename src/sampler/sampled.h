/* The processes and threads that a sampler follows. Private to the sampler's files. */
#pragma once

#include "inspect/waits/peers.h"
#include "sampler/sampler.h"
#include "sampler/stop_risk.h"
#include "sampler/tick_ledger.h"

/* What all of them share. */
struct sampling {
	struct sampler_options options;
	struct target_context context;
	struct span_sink *sink;
	const struct backend_ops *backend;
	struct perf_watches *watches; /* NULL under the poll back end */
	uint64_t interval_ns;
	uint64_t previous_tick, now;
	bool has_counters;      /* whether this kernel has schedstat */
	int descriptor_ceiling; /* those from here up are left for files that are open briefly */
	uint64_t cpu_ns;        /* recorded for the threads that are finished */
	uint64_t disturbed;     /* calls cut short */
	size_t tripwires_left;
	bool has_few_processes, has_stacks;
	struct peer_finder peers; /* the holders of file locks, as last searched for */
	uint64_t search_due;
	struct tid_list children; /* found during this tick, and perhaps known already */
	struct tid_list forks;    /* those that perf has told of since the last */
};

/* When something happened that is only known to lie between the last two ticks. */
static inline uint64_t sampling_midpoint(const struct sampling *sampling)
{
	return sampling->previous_tick + (sampling->now - sampling->previous_tick) / 2;
}

static inline bool sampling_is_first_tick(const struct sampling *sampling)
{
	return sampling->previous_tick == sampling->now;
}

struct thread_list {
	struct sampled_thread **items;
	size_t count, capacity;
};

/* The last takes its place. */
static inline void thread_list_remove(struct thread_list *list, const struct sampled_thread *thread)
{
	vector_each(listed, list)
		if (*listed == thread)
			*listed = list->items[--list->count];
}

struct tripwire {
	struct perf_event_mmap_page *page; /* NULL if the thread has none */
	uint32_t word;                     /* as last read there */
	struct sampled_thread *thread;
};

struct sampled_process {
	struct sampling *sampling;
	pid_t pid;
	struct target *target; /* NULL while it is between two programs, or may not be read */
	struct inspector *inspector;
	const struct module *main_module;
	int tasks;          /* /proc/PID/task */
	struct map threads; /* struct sampled_thread, by id */
	/* Each thread is in one of these. */
	struct thread_list active, resting;
	VECTOR(struct tripwire) wired;
	uint64_t cpu_accounted; /* what its CPU clock shows if the counters are all up to date */
	uint64_t accounted_at;  /* the last tick that set that from the clock */
	struct map locks;       /* that its threads wait for */
	struct wait_decoder *decoder;
	uint64_t program_mark;
	uint64_t refreshed_at;
	uint64_t last_exit_at; /* of its first thread, whose id an exec uses again */
	unsigned empty_ticks;  /* in a row, with no thread alive */
	unsigned ticks_seen;
	bool is_chosen;                /* it was opened, and is not just a descendant */
	bool was_announced;            /* perf told of its birth */
	bool ran_unwatched;            /* since the refresh, so perf would not tell of new code */
	bool was_active;               /* some thread was looked at in the last tick */
	bool refused;                  /* it belongs to someone else now */
	bool has_execed, has_new_code; /* as perf tells */
};

#define RECENT_SLEEPS 8

struct recent_sleep {
	uint64_t key; /* of its frames, which a sink's id need not tell apart */
	struct state state;
};

struct sampled_thread {
	struct sampled_process *process;
	struct look_thread look;   /* the last one */
	struct wait wait;          /* as of that look */
	struct awaited_lock *lock; /* NULL unless that is for a lock */
	int counters_fd;           /* -1 if none is kept */
	struct run_token counters, recorded_counters;
	uint64_t switches_at_stop; /* if the last look stopped it; else 0 */
	struct timeline timeline;
	struct tick_ledger ledger; /* rests while the thread has a watch */
	struct perf_watch *watch;  /* NULL if it has none */
	struct tripwire tripwire;
	struct stop_risk risk;
	struct recent_sleep
		recent_sleeps[RECENT_SLEEPS]; /* each with another stack, the latest first */
	char name[THREAD_NAME_SIZE];
	const char *runtime_name;
	uint64_t found_at, name_due;
	uint64_t ran_at; /* the last tick that found it had run; 0 if only before the sampling */
	bool is_new;     /* no tick has seen it yet */
	bool has_run;    /* since the last tick */
	bool is_gone;
	bool has_ended;      /* it may linger as a zombie */
	bool stopped_asleep; /* the last look woke it, for its registers */
	bool perf_refused;
};

static inline pid_t sampled_thread_id(const struct sampled_thread *thread)
{
	return thread->look.snapshot.tid;
}

/* process has its sampling and pid set, and is otherwise zeroed or closed. */
struct error *sampled_process_open(struct sampled_process *process);
void sampled_process_close(struct sampled_process *process);

/* Takes a tick of every thread. False once the process has ended. */
bool sampled_process_tick(struct sampled_process *process);

/* Records every thread's time up to now, at the end of the recording. */
void sampled_process_finish(struct sampled_process *process);

/* Reads the address space again, as when code has been loaded. */
void sampled_process_refresh(struct sampled_process *process);

void sampled_thread_init(struct sampled_thread *thread, struct sampled_process *process, pid_t tid);
void sampled_thread_release(struct sampled_thread *thread);

/* Updates counters and has_run: one small read. Sets is_gone too, if it is. */
void sampled_thread_read_counters(struct sampled_thread *thread);
void sampled_thread_close_counters(struct sampled_thread *thread);

/* Whether it sleeps, and all that is known of that has been recorded. */
bool sampled_thread_is_settled(const struct sampled_thread *thread);

enum look_need { LOOK_NONE, LOOK_WITHOUT_STOP, LOOK_WITH_STOP };

/* What this tick must do to learn the thread's state. The stop is for a thread that runs. */
enum look_need sampled_thread_prepare(struct sampled_thread *thread);

/* Takes in thread->look, once it has been renewed. */
void sampled_thread_see(struct sampled_thread *thread);

/* Records that the sleeping thread's wait has changed, as when its lock has changed hands. */
void sampled_thread_amend_wait(struct sampled_thread *thread, const struct wait *wait);

/* Ends the tick: gives the sink what has changed. */
void sampled_thread_record(struct sampled_thread *thread);

/* Records the thread's time up to end; and its exit, if it has exited. */
void sampled_thread_finish(struct sampled_thread *thread, uint64_t end, bool exited);

/* What the thread of the last look waits for, with the owner as it is now. */
struct wait owners_read_wait(const struct sampled_thread *thread);

/* Sets thread->wait, and has the owner followed if that is for a lock. */
void owners_set_wait(struct sampled_thread *thread, struct wait wait);

/* Amends the waits of the threads that sleep on while their lock changes hands. */
void owners_follow(struct sampled_process *process, bool any_ran);
