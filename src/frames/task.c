/* Tasks, and lists of them. */
#include "frames/task.h"

#include <fnmatch.h>

const struct task_kind thread_kind = { "thread", "thread", "threads" };

const char *const task_state_names[] = { "unknown", "running", "sleeping", "disk", "stopped",
					 "zombie",  "ready",   "waiting",  NULL };

const struct trace *task_list_share(struct task_list *list, const struct trace *trace)
{
	SCOPED(vector_drop) VECTOR(struct frame_identity) key = { 0 };
	size_t count = trace->frames.count, bytes = count * sizeof(struct frame);
	bool added;

	vector_push(&key, (struct frame_identity){ .flags = trace->end });
	vector_each(frame, &trace->frames)
		vector_push(&key, frame_identity(frame));

	struct trace *shared = map_obtain(&list->traces, key.items, key.count * sizeof(*key.items),
					  sizeof(*shared), &added);

	if (added)
		*shared = (struct trace){
			.frames = { count ? xmemdup(trace->frames.items, bytes, bytes) : NULL,
				    count, count },
			.end = trace->end,
		};
	return shared;
}

bool task_list_add(struct task_list *list, const struct task *task)
{
	if (list->count >= TASKS_MAX)
		return false;
	vector_push(list, *task);
	return true;
}

void task_list_release(struct task_list *list)
{
	map_each(struct trace, trace, &list->traces)
		trace_release(trace);
	map_free(&list->traces);
	vector_free(list);
}

struct task task_of_thread(pid_t pid, const struct thread_snapshot *thread,
			   const struct trace *trace)
{
	static const enum task_state states[] = {
		[THREAD_UNKNOWN] = TASK_UNKNOWN,   [THREAD_RUNNING] = TASK_RUNNING,
		[THREAD_SLEEPING] = TASK_SLEEPING, [THREAD_DISK] = TASK_DISK,
		[THREAD_STOPPED] = TASK_STOPPED,   [THREAD_ZOMBIE] = TASK_ENDED,
	};

	return (struct task){
		.id = thread_id(pid, thread->tid),
		.carrier = thread->tid,
		.name = thread->name[0] ? thread->name : NULL,
		.state = thread->gone ? TASK_ENDED : states[thread->state],
		.trace = trace,
		.thread = thread,
	};
}

bool task_selected(const char *selector, uint64_t number, const char *name)
{
	char *end;

	if (strtoull(selector, &end, 10) == number && end != selector && *end == '\0')
		return true;
	return name && (strcmp(selector, name) == 0 || fnmatch(selector, name, 0) == 0);
}
