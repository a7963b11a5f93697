/* Opening a target's runtimes, and putting questions to them in turn. */
#include "runtimes/runtimes.h"

#include "base/names.h"

static void close_all(struct runtimes *runtimes)
{
	vector_each(open, &runtimes->open)
		if (open->runtime->close)
			open->runtime->close(open->state);
	vector_free(&runtimes->open);
}

void runtimes_begin(struct runtimes *runtimes)
{
	vector_each(open, &runtimes->open)
		if (open->runtime->begin)
			open->runtime->begin(open->state);
}

static void update(struct runtimes *runtimes)
{
	struct target *t = runtimes->target;
	uint64_t generation = address_space_generation(t->space);

	if (runtimes->is_open && runtimes->generation == generation)
		return;
	close_all(runtimes);
	runtimes->is_open = true;
	runtimes->generation = generation;
	for (size_t row = 0; all_runtimes[row]; row++) {
		const struct runtime *runtime = all_runtimes[row];
		bool can_open =
			runtime->open && !(runtime->reads_heap && t->info.kind == TARGET_SAMPLE);
		void *state = can_open ? runtime->open(t) : NULL;

		if (state)
			vector_push(&runtimes->open,
				    (struct open_runtime){ runtime, state, WALKER_RUNTIME + row });
	}
	runtimes_begin(runtimes);
}

static void list_walkers(void *context, struct walker_list *walkers)
{
	struct runtimes *runtimes = context;

	update(runtimes);
	vector_each(open, &runtimes->open) {
		const struct walker *walker = open->runtime->walker;

		if (walker)
			vector_push(walkers, (struct open_walker){ walker, open->state,
								   walker->id ?: open->id });
	}
}

struct runtimes *runtimes_new(struct target *t)
{
	struct runtimes *runtimes = xcalloc(1, sizeof(*runtimes));

	runtimes->target = t;
	runtimes->unwinder = unwinder_new(t, list_walkers, runtimes);
	return runtimes;
}

void runtimes_free(struct runtimes *runtimes)
{
	if (!runtimes)
		return;
	unwinder_free(runtimes->unwinder);
	close_all(runtimes);
	free(runtimes);
}

const char *runtimes_thread_name(struct runtimes *runtimes, const struct thread_snapshot *thread)
{
	const char *name = NULL;

	update(runtimes);
	vector_each(open, &runtimes->open)
		if (!name && open->runtime->thread_name)
			name = open->runtime->thread_name(open->state, thread);
	return name;
}

void runtimes_list_tasks(struct runtimes *runtimes, struct task_list *tasks)
{
	update(runtimes);
	vector_each(open, &runtimes->open)
		if (open->runtime->list_tasks)
			open->runtime->list_tasks(open->state, tasks);
}

void runtimes_explain_wait(struct runtimes *runtimes, const struct task *task, struct wait *wait)
{
	update(runtimes);
	vector_each(open, &runtimes->open)
		if (open->runtime->explain_wait)
			open->runtime->explain_wait(open->state, task, wait);
}

uint64_t runtimes_progress(struct runtimes *runtimes, const struct task *task)
{
	uint64_t progress = 0;

	update(runtimes);
	vector_each(open, &runtimes->open)
		if (!progress && open->runtime->progress)
			progress = open->runtime->progress(open->state, task);
	return progress;
}

void runtimes_find_leaks(struct runtimes *runtimes, struct task_list *tasks,
			 struct thread_snapshot *const *threads, size_t count)
{
	vector_each(open, &runtimes->open)
		if (open->runtime->find_leaks)
			open->runtime->find_leaks(open->state, tasks, threads, count);
}

bool runtimes_handled_fault(struct runtimes *runtimes, const struct task *task, struct fault *fault,
			    size_t *frame)
{
	update(runtimes);
	vector_each(open, &runtimes->open)
		if (open->runtime->handled_fault &&
		    open->runtime->handled_fault(open->state, task, fault, frame))
			return true;
	return false;
}

bool runtimes_list_variables(struct runtimes *runtimes, const struct task *task, size_t frame,
			     struct script_variables *out)
{
	const struct runtime *runtime = runtime_of(task->trace->frames.items[frame].location);

	update(runtimes);
	vector_each(open, &runtimes->open)
		if (open->runtime == runtime && runtime->list_variables)
			return runtime->list_variables(open->state, task, frame, out);
	return false;
}

char *runtimes_fatal_message(struct runtimes *runtimes)
{
	char *message = NULL;

	update(runtimes);
	vector_each(open, &runtimes->open)
		if (!message && open->runtime->fatal_message)
			message = open->runtime->fatal_message(open->state);
	return message;
}

static bool has_listed(const struct runtime *runtime, const struct task_list *tasks)
{
	for (const struct task_kind *const *kind = runtime->task_kinds; kind && *kind; kind++)
		vector_each(task, tasks)
			if (task->id.kind == *kind)
				return true;
	return false;
}

const char *runtimes_unseen_tasks(struct runtimes *runtimes, const struct task_list *tasks)
{
	update(runtimes);
	vector_each(open, &runtimes->open)
		if (open->runtime->unseen_tasks && !has_listed(open->runtime, tasks))
			return open->runtime->unseen_tasks;
	runtimes_each(runtime)
		for (size_t i = 0; runtime->worker_name && i < tasks->count; i++)
			if (starts_with_any(tasks->items[i].name,
					    (const char *const[]){ runtime->worker_name, NULL }))
				return runtime->unseen_tasks;
	return NULL;
}
