/* CPython. */
#include "runtimes/python/tasks.h"
#include "runtimes/python/threads.h"

const struct language python_language = { .name = "python" };

static void *python_open(struct target *t)
{
	struct python_layout layout;

	if (!python_layout_find(t, &layout))
		return NULL;

	struct python *python = xmalloc(sizeof(*python));

	*python = (struct python){ .target = t,
				   .layout = layout,
				   .walker = (enum walker_id)walker_named("python"),
				   .heap = { .layout = &python->layout, .memory.target = t },
				   .memory.target = t };
	return python;
}

void python_forget(void *state)
{
	struct python *python = state;

	python_heap_forget(&python->heap);
	remote_forget(&python->memory);
	map_free(&python->thread_holdings);
	map_free(&python->task_holdings);
	map_free(&python->lock_names);
	map_each(struct python_task, task, &python->tasks)
		vector_free(&task->frames);
	map_free(&python->tasks);
	python->task_holdings_read = false;
	python->threads_listed = python->names_read = python->thread_holdings_read = false;
}

static void python_close(void *state)
{
	struct python *python = state;

	python_forget(python);
	vector_free(&python->threads);
	vector_free(&python->interpreters);
	map_free(&python->thread_names);
	map_free(&python->outer_tids);
	map_free(&python->qualified_names);
	map_free(&python->listed_tasks);
	interpreted_release(&python->stack);
	free(python);
}

static void explain_wait(void *state, const struct task *task, struct wait *wait)
{
	if (task->thread)
		python_explain_thread(state, task, wait);
	else
		python_explain_task(state, task, wait);
}

const struct runtime python_runtime = {
	.name = "python",
	.language = &python_language,
	.title = "Python",
	.role = python_role,
	.landmarks = python_landmarks,
	.native_landmarks = python_native_landmarks,
	.task_kinds = (const struct task_kind *const[]){ &asyncio_kind, &greenlet_kind, NULL },
	.reads_heap = true,
	.open = python_open,
	.close = python_close,
	.begin = python_forget,
	.walker = &python_walker,
	.thread_name = python_thread_name,
	.list_tasks = python_list_tasks,
	.explain_wait = explain_wait,
	.progress = python_task_progress,
	.list_variables = python_list_variables,
};
