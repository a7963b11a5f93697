/* Python's tasks that are on no thread: asyncio's, and greenlets. */
#pragma once

#include "runtimes/python/holders.h"

extern const struct task_kind asyncio_kind, greenlet_kind;

/* No chain of awaits is followed further. */
#define TASK_FRAMES_MAX 16384

/* What one reading of a task has shown. */
struct python_task {
	uint64_t address;
	enum task_state state; /* TASK_ENDED also for what is no task */
	pid_t carrier;
	bool is_whole; /* its frames were read to their end */
	struct python_frames frames;
	uint64_t name;     /* an object, or 0 */
	uint64_t awaited;  /* the future that it waits for, or 0 */
	uint64_t progress; /* changes when it moves; never 0 */
};

/* What is kept of a task from the look that listed it. */
struct listed_task {
	const struct task_kind *kind;
	uint64_t progress;
	bool is_timed; /* it is cancelled at a deadline: its own, or that of one that awaits it */
};

/* tasks.c */
void python_list_tasks(void *state, struct task_list *tasks);
uint64_t python_task_progress(void *state, const struct task *task);
void python_explain_task(struct python *python, const struct task *task, struct wait *wait);

/* It is read once in a look, and lasts that long. */
const struct python_task *python_task_read(struct python *python, const struct task_kind *kind,
					   uint64_t address);

/* The listed asyncio task that is inside a block of that lock. NULL if none is. */
const struct python_holding *python_task_holding(struct python *python, uint64_t lock);

/* asyncio.c and greenlets.c. Each find is false if its list did not hold together. */
bool asyncio_find(struct python *python, struct addresses *tasks);
void asyncio_read(struct python *python, struct python_task *task);
bool asyncio_is_pending(struct python *python, uint64_t future);

/* The ident of the thread that runs the task's loop, or 0. */
uint64_t asyncio_loop_thread(struct python *python, uint64_t task);

bool greenlets_find(struct python *python, struct addresses *tasks);
void greenlet_read(struct python *python, struct python_task *task);

/* asyncio_waits.c */
struct wait asyncio_wait(struct python *python, const struct python_task *task);

/* The first in the line that the task waits in, which changes as the line moves; or 0. */
uint64_t asyncio_head_of_line(struct python *python, const struct python_task *task);

/* Sets is_timed in the listed tasks. */
void asyncio_mark_timed(struct python *python);
