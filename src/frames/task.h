/* Tasks as plain data: threads, and the goroutines and the like that a runtime runs on them. */
#pragma once

#include "frames/trace.h"
#include "frames/wait.h"
#include "targets/snapshot.h"

enum task_state {
	TASK_UNKNOWN,
	TASK_RUNNING,
	TASK_SLEEPING,
	TASK_DISK,
	TASK_STOPPED,
	TASK_ENDED,
	TASK_READY, /* these two are only for what is no thread */
	TASK_WAITING,
};
extern const char *const task_state_names[];

struct task {
	struct task_id id;
	pid_t carrier;    /* the thread that runs it now, or 0. A thread carries itself */
	const char *name; /* NULL if it has none */
	enum task_state state;
	bool is_unreachable;       /* nothing that may yet run can reach what it waits for */
	const struct trace *trace; /* never NULL; tasks with equal stacks may share it */
	struct wait wait;
	const struct thread_snapshot *thread; /* NULL unless it is a thread */
};

/* A program may leave a few tasks behind by design. This many at one place are a leak. */
#define PROVED_LEAK_MIN 10

/* Whether it is no thread, and only another task can end its wait. */
static inline bool task_may_leak(const struct task *task)
{
	return !task->thread && wait_kinds[task->wait.kind].is_in_memory && !task->wait.timed;
}

/* Some tasks of a list. */
struct task_set {
	const struct task **items;
	size_t count, capacity;
};

/* No list is longer. */
#define TASKS_MAX 1000000
/* To describe a descriptor takes system calls, and a server's tasks may wait on a million. */
#define TASK_DESCRIPTORS_MAX 2000

/* A zeroed list is empty. */
struct task_list {
	struct task *items;
	size_t count, capacity;
	struct map traces;     /* those that the list owns, by their frames */
	size_t max_frames;     /* of each of those; 0 for all */
	uint64_t deadline;     /* when to stop reading */
	bool is_cut;           /* a task was turned away */
	struct warning damage; /* why some are missing from a runtime's own list; else zeroed */
};

/*
 * The list's copy of a trace, which is the same for equal ones, cut at max_frames. The frames that
 * no runtime has named get their names later.
 */
const struct trace *task_list_share(struct task_list *list, const struct trace *trace);

/* Makes room for about that many more. */
void task_list_expect(struct task_list *list, size_t count);

/* False, and nothing is added, if the list is full. */
bool task_list_add(struct task_list *list, const struct task *task);

/*
 * Whether a runtime that has read `done` items should stop. The clock is read before the first
 * item, and then only now and then.
 */
bool task_list_is_late(const struct task_list *list, size_t done);

/* Names the frames of the traces that the list owns. */
void task_list_name(struct task_list *list, enum symbol_level level);

/* NULL if there is none. Takes time in proportion to the list. */
struct task *task_list_find(const struct task_list *list, struct task_id id);

void task_list_release(struct task_list *list);

/* The task that a thread is. It borrows from both, and has no wait yet. */
struct task task_of_thread(pid_t pid, const struct thread_snapshot *thread,
			   const struct trace *trace);

/* Whether a task is the one that the user means: its id, its name, or a glob on its name. */
bool task_selected(const char *selector, uint64_t number, const char *name);

/* The same for a NULL-terminated list of selectors. A thread's kernel name matches too. */
bool task_matches(const struct task *task, const char *const *selectors);
