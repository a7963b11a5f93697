/* A task's identity. A task is a thread, or something that a runtime runs on its threads. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* A runtime defines each kind of task that it has. */
struct task_kind {
	const char *name;   /* in JSON: "virtual-thread" */
	const char *noun;   /* in a sentence: "virtual thread" */
	const char *plural; /* "virtual threads" */
};

extern const struct task_kind thread_kind;

/* It has no padding, so it can be a map's key. */
struct task_id {
	const struct task_kind *kind; /* NULL for a whole process, of which any task is meant */
	uint64_t number;              /* unique in its process; a thread's is its tid */
	int64_t pid;
};

static inline struct task_id thread_id(pid_t pid, pid_t tid)
{
	return (struct task_id){ &thread_kind, (uint64_t)tid, pid };
}

static inline struct task_id process_id(pid_t pid)
{
	return (struct task_id){ .pid = pid };
}
