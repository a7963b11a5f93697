/* What was captured of one thread at one instant. */
#pragma once

#include "arch/arch.h"
#include "base/vector.h"

#include <sys/types.h>

enum thread_state {
	THREAD_UNKNOWN,
	THREAD_RUNNING,
	THREAD_SLEEPING,
	THREAD_DISK,
	THREAD_STOPPED,
	THREAD_ZOMBIE,
};
extern const char *const thread_state_names[];

/* The scheduler's counters. While they stand still, a thread that was seen asleep hasn't run. */
struct run_token {
	uint64_t cpu_ns, ready_ns, switches;
};

/* Opens a thread's counters, given its process's /proc task directory. -1 if there are none. */
int run_token_open(int tasks, pid_t tid);

/* False, with token untouched, if the thread is gone or fd is -1. */
bool run_token_read(int fd, struct run_token *token);

/* Where the registers came from. */
enum register_source {
	SOURCE_NONE,    /* there are none */
	SOURCE_ASLEEP,  /* /proc: only pc, sp and the call's arguments */
	SOURCE_SAMPLED, /* a perf event */
	SOURCE_STOPPED, /* ptrace */
	SOURCE_SAVED,   /* a core or a recording */
};

/* What `why` found of the other processes that a thread waited for. Dumps keep these numbers. */
enum outlook {
	OUTLOOK_UNKNOWN,
	OUTLOOK_STUCK, /* they were proved never to go on */
	OUTLOOK_IDLE,  /* they made its wait an idle one, as a supervisor's servers do */
};

struct stack_copy {
	uint64_t start;
	size_t size;
	uint8_t *bytes; /* owned; NULL in a core, whose memory stands still */
};

#define THREAD_NAME_SIZE 64

struct thread_snapshot {
	pid_t tid;
	char name[THREAD_NAME_SIZE]; /* empty if unknown */
	enum thread_state state;
	bool gone; /* it ended before it could be captured */
	enum register_source source;
	struct registers registers;
	uint64_t thread_pointer; /* 0 if unknown */
	uint64_t code_mark;      /* of the library at pc while it was stopped (tenancy.h); else 0 */
	struct system_call call;
	bool is_call_hidden; /* it is asleep, but /proc won't say where */
	struct stack_copy stack;
	struct run_token token;
	bool cpu_known; /* whether token.cpu_ns is */
	bool disturbed; /* a stop cut a call short */
	bool restarted; /* a stop made a call start afresh, with its whole timeout */
	uint64_t paused_ns;
	uint64_t asleep_ns;         /* at least this long; 0 if unknown */
	uint64_t recorded_at;       /* on CLOCK_MONOTONIC, where a perf.data tells; else 0 */
	pid_t owner_pid, owner_tid; /* in a dump: whom it was seen to wait for; else 0 */
	enum outlook outlook;       /* in a dump */
	char *kernel_frames; /* owned: function names, innermost first, one per line; or NULL */
};

/* Frees what the snapshot owns. */
void snapshot_release(struct thread_snapshot *thread);
