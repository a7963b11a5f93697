/* One target's CPython: what the files of this folder share. */
#pragma once

#include "runtimes/interpreted.h"
#include "runtimes/python/code.h"
#include "runtimes/runtime.h"

struct thread_state_entry {
	uint64_t address, interpreter, pthread;
	pid_t tid; /* 0 if unknown */
};

struct python {
	struct target *target;
	struct python_layout layout;
	enum walker_id walker;
	struct remote memory; /* for what changes with every call; forgotten for each stack */
	struct interpreted_stack stack; /* the one in hand */
	bool torn;                      /* its parts seem to be from different moments */

	/* These last for one look. */
	struct python_heap heap;
	bool threads_listed, names_read, thread_holdings_read, task_holdings_read;
	VECTOR(struct thread_state_entry) threads;
	struct addresses interpreters;
	struct map thread_holdings, task_holdings; /* by the lock */
	struct map lock_names;
	struct map tasks; /* by address: what has been read of each */

	/* These are kept from one look to the next. */
	struct map thread_names; /* by tid */
	uint64_t names_expire;
	struct map outer_tids;      /* by pthread: of a core from outside the pid namespace */
	struct map qualified_names; /* until 3.10 */
	struct map listed_tasks;    /* by address: how each stood when it was listed */
	int64_t tid_offset;         /* from a pthread; 0 until it is known */
};

/* runtime.c: drops all that lasts for one look. */
void python_forget(void *state);

/* variables.c */
bool python_list_variables(void *state, const struct task *task, size_t index,
			   struct script_variables *out);

/* walker.c */
extern const struct walker python_walker;

/* landmarks.c */
extern const struct landmark python_landmarks[], python_native_landmarks[];
enum frame_role python_role(const struct frame *frame, const struct location *location);

/* Whether it is in the file whose path ends so, and in that function unless it is NULL. */
bool python_is_at(const struct location *location, const char *file, const char *function);

/* waits.c: what a thread waits for. */
void python_explain_thread(struct python *python, const struct task *task, struct wait *wait);
