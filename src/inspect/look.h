/*
 * A look is one reading of a target: the stack and the wait of each thread and task. It is plain
 * data, which lives as long as the module store.
 */
#pragma once

#include "frames/task.h"
#include "targets/target.h"

/* What a thread's task borrows. */
struct look_thread {
	struct thread_snapshot snapshot;
	struct trace trace;
	const char *runtime_name; /* NULL if no runtime has one for it */
};

struct look_module {
	struct module *module;
	uint64_t base; /* its lowest address */
	bool is_main;
};

struct look {
	struct target_info info;
	double time; /* seconds since the epoch */
	enum symbol_level symbols;
	VECTOR(struct look_thread) threads;
	struct task_list tasks; /* the threads first, in their order */
	const char *
		unseen_tasks; /* the kind that the program may have and sonde can't list, or NULL */
	struct warning blind_spot;          /* a runtime or tasks that were not read; else zeroed */
	VECTOR(struct look_module) modules; /* empty unless asked for */
	const struct module *main_module;   /* NULL if unknown */
	bool cut_short;                     /* by the deadline or the user */
};

struct look_list {
	const struct look **items;
	size_t count, capacity;
};

/* The process's command line, or else its name. */
static inline const char *look_command(const struct look *look)
{
	return look->info.command ?: look->info.name;
}

void look_free(struct look *look);
void look_thread_release(struct look_thread *thread);

static inline void look_drop(struct look **look)
{
	look_free(*look);
}

/* Makes the first tasks those of the threads, as they now are. Their waits are left unknown. */
void look_update_tasks(struct look *look);

/* NULL if the look has no such thread. */
struct task *look_find_thread(const struct look *look, pid_t tid);

/* What one of the look's tasks borrows; NULL unless it is a thread. */
static inline struct look_thread *look_thread_of(const struct look *look, const struct task *task)
{
	return task->thread ? &look->threads.items[task - look->tasks.items] : NULL;
}

/* The task that a thread is, with no wait yet. */
struct task look_thread_task(pid_t pid, const struct look_thread *thread);
