/* A look's data. */
#include "inspect/look.h"

void look_thread_release(struct look_thread *thread)
{
	snapshot_release(&thread->snapshot);
	trace_release(&thread->trace);
}

void look_free(struct look *look)
{
	if (!look)
		return;
	vector_each(thread, &look->threads)
		look_thread_release(thread);
	vector_free(&look->threads);
	task_list_release(&look->tasks);
	vector_free(&look->modules);
	free(look);
}

struct task look_thread_task(pid_t pid, const struct look_thread *thread)
{
	struct task task = task_of_thread(pid, &thread->snapshot, &thread->trace);

	task.name = thread->runtime_name ?: task.name;
	return task;
}

void look_update_tasks(struct look *look)
{
	if (look->tasks.count < look->threads.count) {
		vector_reserve(&look->tasks, look->threads.count);
		look->tasks.count = look->threads.count;
	}
	for (size_t i = 0; i < look->threads.count; i++)
		look->tasks.items[i] = look_thread_task(look->info.pid, &look->threads.items[i]);
}

struct task *look_find_thread(const struct look *look, pid_t tid)
{
	vector_each(task, &look->tasks)
		if (task->thread && task->thread->tid == tid)
			return task;
	return NULL;
}
