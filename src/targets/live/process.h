/* The live-process back end's own state, shared by its files. Private to targets/. */
#pragma once

#include "targets/target.h"
#include "targets/live/proc_file.h"

struct process {
	struct target target;
	int tasks;  /* /proc/PID/task */
	int memory; /* mem, of the image that the mappings describe; -1 if it is closed to us */
	pid_t living_tid;   /* whose /proc files serve: the main thread's are empty once it exits */
	uint64_t exe_inode; /* 0 until it is needed */
	uint64_t opened_at;
	struct tid_list first_threads; /* at that time, if there was one or many */
	enum { NAMESPACE_UNKNOWN, NAMESPACE_OURS, NAMESPACE_OTHER } pid_namespace;
	struct socket_table sockets;
	struct map own_ids; /* of pid_t, by inner id */
};

static inline struct process *process_of(struct target *t)
{
	return (struct process *)t;
}

/* A short file of /proc/PID/task/TID, as file_read_short gives it. */
ssize_t process_read_task_file(const struct process *process, pid_t tid, const char *name,
			       char *buffer, size_t capacity);

void process_read_auxv_from_stack(struct process *process);

/* Replaces the address space's mappings with those in the text of a maps file, which it cuts up. */
void process_parse_maps(struct address_space *space, char *text);

/* Names the rule that keeps us from the process. */
struct error *process_explain_refusal(pid_t pid);

/* How much of a stack to copy. */
struct stack_extent {
	size_t limit;
	size_t spared; /* at the top of any but the main thread's */
};

/* The kernel is an eighth quicker when it takes each step for a few threads in a row. */
#define PEEK_BATCH 4

/* Reads at most PEEK_BATCH threads without waking them. Safe on several threads at once. */
void process_peek_batch(struct process *process, struct thread_snapshot *const *threads,
			size_t count, struct stack_extent extent);
void process_peek_thread(struct process *process, struct thread_snapshot *thread,
			 struct stack_extent extent);

/* Serves CAPTURE_PEEK. */
void process_peek_threads(struct process *process, const struct capture_request *request,
			  struct thread_snapshot *const *threads, size_t count);

/* Copies the stack from the snapshot's sp. */
void process_copy_stack(struct process *process, struct thread_snapshot *thread,
			struct stack_extent extent);

enum thread_state process_thread_state(const struct process *process, pid_t tid);
bool process_has_run(struct target *t, const struct thread_snapshot *thread);

bool process_has_filter(const struct process *process, pid_t tid);

/* Whether a seccomp filter might kill the process for how the thread would resume. */
bool process_stop_may_kill(struct process *process, const struct thread_snapshot *thread);

/* Serves CAPTURE_STOP. */
void process_stop_threads(struct process *process, const struct capture_request *request,
			  struct thread_snapshot *const *threads, size_t count);

/* What a stop did to the call that a thread was found leaving. */
enum call_fate {
	CALL_FINISHED,    /* by itself, or there was none */
	CALL_RESUMES,     /* the kernel will restart it unseen */
	CALL_RESTARTABLE, /* it failed with EINTR having done nothing, and may be restarted */
	CALL_CUT_SHORT,
};

enum call_fate process_call_fate(struct process *process, pid_t tid,
				 const struct kernel_registers *stopped);

/* Whether a stop would end a call that a thread sleeps in, rather than let it resume. */
bool process_stop_ends_call(struct process *process, const struct system_call *call);
