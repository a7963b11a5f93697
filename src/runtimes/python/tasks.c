/* Listing tasks, and telling whether they have moved since. */
#include "runtimes/python/tasks.h"

#include <inttypes.h>

#define FIND_ATTEMPTS 3

const struct task_kind asyncio_kind = { "asyncio", "task", "asyncio tasks" };
const struct task_kind greenlet_kind = { "greenlet", "greenlet", "greenlets" };

const struct python_task *python_task_read(struct python *python, const struct task_kind *kind,
					   uint64_t address)
{
	bool added;
	struct python_task *task = map_obtain_u64(&python->tasks, address, sizeof(*task), &added);

	if (!added)
		return task;
	*task = (struct python_task){ .address = address, .state = TASK_ENDED };
	if (kind == &asyncio_kind)
		asyncio_read(python, task);
	else
		greenlet_read(python, task);

	/*
	 * A repeated wait often has the same addresses, so the first waiter in its queue counts
	 * too.
	 */
	uint64_t hash = fingerprint_add(task->state, task->awaited);

	if (task->awaited)
		hash = fingerprint_add(hash, asyncio_head_of_line(python, task));
	vector_each(frame, &task->frames) {
		hash = fingerprint_add(hash, frame->address);
		hash = fingerprint_add(hash, frame->place->code + (uint64_t)frame->place->index);
	}
	task->progress = hash | 1;
	return task;
}

/* In the order of their addresses, so that each page is read once. */
static void find_all(struct python *python, const struct task_kind *kind, struct task_list *tasks)
{
	SCOPED(vector_drop) struct addresses found = { 0 };
	bool is_whole = false;

	for (int attempt = 0; !is_whole && attempt < FIND_ATTEMPTS; attempt++) {
		if (task_list_is_late(tasks, 0))
			return;
		if (attempt)
			remote_forget(&python->heap.memory);
		found.count = 0;
		is_whole = (kind == &asyncio_kind ? asyncio_find : greenlets_find)(python, &found);
	}
	if (!is_whole)
		tasks->damage = target_warn(
			python->target, WARNING_DAMAGED_TASK_LIST,
			"the list of %s was changing, or is damaged or too long, so some may "
			"be missing",
			kind->plural);
	vector_sort(&found, addresses_compare);
	for (size_t i = 0; i < found.count && !task_list_is_late(tasks, i); i++) {
		const struct python_task *task = python_task_read(python, kind, found.items[i]);

		if (task->state != TASK_ENDED)
			*(struct listed_task *)map_obtain_u64(&python->listed_tasks, task->address,
							      sizeof(struct listed_task), NULL) =
				(struct listed_task){ .kind = kind, .progress = task->progress };
	}
}

static uint64_t address_of(const struct listed_task *listed)
{
	uint64_t address;

	memcpy(&address, map_key(listed, NULL), sizeof(address));
	return address;
}

static bool any_thread_has_run(struct python *python, const struct task_list *tasks)
{
	vector_each(task, tasks)
		if (task->thread && target_has_run(python->target, task->thread))
			return true;
	return false;
}

/* From 3.12 a task that was given no name has only its number. */
static const char *read_name(struct python_heap *heap, uint64_t name)
{
	char text[32];
	int64_t number;

	if (!python_integer(heap, name, &number))
		return python_intern_string(heap, name);
	snprintf(text, sizeof(text), "Task-%" PRId64, number);
	return python_intern(heap, text);
}

static bool runs_on_a_moving_thread(const struct python_task *task, const struct task_list *tasks,
				    pid_t pid)
{
	const struct task *carrier =
		task->carrier ? task_list_find(tasks, thread_id(pid, task->carrier)) : NULL;

	return task->state == TASK_RUNNING && (!carrier || carrier->state == TASK_RUNNING);
}

static bool add_task(struct python *python, struct listed_task *listed, struct trace *trace,
		     struct task_list *tasks)
{
	const struct python_task *task = python_task_read(python, listed->kind, address_of(listed));

	if (task->state == TASK_ENDED)
		return false;

	pid_t pid = python->target->info.pid;
	struct frame frame = { .walker = python->walker,
			       .named_by_runtime = true,
			       .guessed = task->progress != listed->progress ||
					  runs_on_a_moving_thread(task, tasks, pid) };

	listed->progress = task->progress;
	trace->frames.count = 0;
	trace->end = task->is_whole                          ? END_OUTERMOST
		     : task->frames.count >= TASK_FRAMES_MAX ? END_FRAME_LIMIT
							     : END_UNREADABLE_MEMORY;
	vector_each(each, &task->frames) {
		frame.location = each->place->location;
		vector_push(&trace->frames, frame);
	}
	return task_list_add(tasks, &(struct task){ .id = { listed->kind, task->address, pid },
						    .carrier = task->carrier,
						    .name = read_name(&python->heap, task->name),
						    .state = task->state,
						    .trace = task_list_share(tasks, trace) });
}

/* Unless the process has stood still, each is read twice, and marked if the readings differ. */
void python_list_tasks(void *state, struct task_list *tasks)
{
	struct python *python = state;
	SCOPED(trace_release) struct trace trace = { 0 };

	map_free(&python->listed_tasks);
	find_all(python, &asyncio_kind, tasks);
	find_all(python, &greenlet_kind, tasks);
	if (map_count(&python->listed_tasks) && any_thread_has_run(python, tasks))
		python_forget(python);
	for (struct listed_task *listed = map_first(&python->listed_tasks), *next; listed;
	     listed = next) {
		next = map_next(listed);
		if (!add_task(python, listed, &trace, tasks))
			map_remove(&python->listed_tasks, listed);
	}
	asyncio_mark_timed(python);
}

static const struct listed_task *find_listed(struct python *python, const struct task *task)
{
	const struct listed_task *listed = map_find_u64(&python->listed_tasks, task->id.number);

	return listed && listed->kind == task->id.kind ? listed : NULL;
}

uint64_t python_task_progress(void *state, const struct task *task)
{
	if (!find_listed(state, task))
		return 0;

	const struct python_task *now = python_task_read(state, task->id.kind, task->id.number);

	return now->state == TASK_ENDED ? 0 : now->progress;
}

/* A task that has moved since it was listed is past the wait that its stack shows. */
void python_explain_task(struct python *python, const struct task *task, struct wait *wait)
{
	const struct listed_task *listed = find_listed(python, task);

	if (!listed)
		return;

	const struct python_task *now = python_task_read(python, listed->kind, task->id.number);

	if (now->state != TASK_WAITING || now->progress != listed->progress) {
		*wait = (struct wait){ .kind = WAIT_NONE };
	} else if (listed->kind == &greenlet_kind) {
		*wait = (struct wait){ .kind = WAIT_CONDVAR,
				       .idle = true,
				       .what = "greenlet.switch" };
	} else {
		*wait = asyncio_wait(python, now);
		wait->timed |= listed->is_timed;
	}
	wait->is_classified = true;
}

const struct python_holding *python_task_holding(struct python *python, uint64_t lock)
{
	if (!python->task_holdings_read)
		map_each(struct listed_task, listed, &python->listed_tasks) {
			const struct python_task *task =
				python_task_read(python, listed->kind, address_of(listed));

			if (listed->kind == &asyncio_kind && task->progress == listed->progress)
				python_note_holdings(python, &task->frames, task->address,
						     &python->task_holdings);
		}
	python->task_holdings_read = true;
	return map_find_u64(&python->task_holdings, lock);
}
