/* The runtimes that one target has loaded, and the unwinder that their walkers are part of. */
#pragma once

#include "frames/unwinder.h"
#include "runtimes/runtime.h"

struct open_runtime {
	const struct runtime *runtime;
	void *state;
	enum walker_id id;
};

struct runtimes {
	struct target *target; /* borrowed */
	struct unwinder *unwinder;
	bool is_open;
	uint64_t generation; /* of the address space, when they were opened */
	VECTOR(struct open_runtime) open;
};

struct runtimes *runtimes_new(struct target *t);
void runtimes_free(struct runtimes *runtimes);

/* Call before each look or tick. */
void runtimes_begin(struct runtimes *runtimes);

/* Frees what the runtimes have read, which would add up over many processes. */
static inline void runtimes_rest(struct runtimes *runtimes)
{
	runtimes_begin(runtimes);
}

/* Each asks those that have the member of that name; see runtime.h. */
const char *runtimes_thread_name(struct runtimes *runtimes, const struct thread_snapshot *thread);
void runtimes_list_tasks(struct runtimes *runtimes, struct task_list *tasks);
void runtimes_explain_wait(struct runtimes *runtimes, const struct task *task, struct wait *wait);
uint64_t runtimes_progress(struct runtimes *runtimes, const struct task *task);
void runtimes_find_leaks(struct runtimes *runtimes, struct task_list *tasks,
			 struct thread_snapshot *const *threads, size_t count);
bool runtimes_handled_fault(struct runtimes *runtimes, const struct task *task, struct fault *fault,
			    size_t *frame);
bool runtimes_list_variables(struct runtimes *runtimes, const struct task *task, size_t frame,
			     struct script_variables *out);
char *runtimes_fatal_message(struct runtimes *runtimes);
const char *runtimes_unseen_tasks(struct runtimes *runtimes, const struct task_list *tasks);
