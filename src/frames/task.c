/* Tasks, and lists of them. */
#include "frames/task.h"

#include "base/duration.h"

#include <fnmatch.h>

#define DEADLINE_STRIDE 256

const struct task_kind thread_kind = { "thread", "thread", "threads" };

const char *const task_state_names[] = { "unknown", "running", "sleeping", "disk", "stopped",
					 "zombie",  "ready",   "waiting",  NULL };

const struct trace *task_list_share(struct task_list *list, const struct trace *trace)
{
	SCOPED(vector_drop) VECTOR(struct frame_identity) key = { 0 };
	size_t count = MIN(trace->frames.count, list->max_frames ?: SIZE_MAX);
	size_t bytes = count * sizeof(struct frame);
	enum trace_end end = count < trace->frames.count ? END_FRAME_LIMIT : trace->end;
	bool added;

	vector_reserve(&key, count + 2);
	vector_push(&key, (struct frame_identity){ .flags = end });
	vector_push(&key, frame_identity(&trace->created_by));
	for (size_t i = 0; i < count; i++)
		vector_push(&key, frame_identity(&trace->frames.items[i]));

	struct trace *shared = map_obtain(&list->traces, key.items, key.count * sizeof(*key.items),
					  sizeof(*shared), &added);

	if (added)
		*shared = (struct trace){
			.frames = { count ? xmemdup(trace->frames.items, bytes, bytes) : NULL,
				    count, count },
			.end = end,
			.created_by = trace->created_by,
		};
	return shared;
}

void task_list_expect(struct task_list *list, size_t count)
{
	vector_reserve(list, MIN(count, TASKS_MAX));
	memory_expect_use(list->items, list->capacity * sizeof(*list->items));
}

bool task_list_add(struct task_list *list, const struct task *task)
{
	list->is_cut |= list->count >= TASKS_MAX;
	if (!list->is_cut)
		vector_push(list, *task);
	return !list->is_cut;
}

bool task_list_is_late(const struct task_list *list, size_t done)
{
	return done % DEADLINE_STRIDE == 0 && deadline_passed(list->deadline);
}

void task_list_name(struct task_list *list, enum symbol_level level)
{
	map_each(struct trace, trace, &list->traces)
		trace_name(trace, level);
}

struct task *task_list_find(const struct task_list *list, struct task_id id)
{
	vector_each(task, list)
		if (task->id.kind == id.kind && task->id.number == id.number)
			return task;
	return NULL;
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

bool task_matches(const struct task *task, const char *const *selectors)
{
	for (; selectors && *selectors; selectors++)
		if (task_selected(*selectors, task->id.number, task->name) ||
		    (task->thread &&
		     task_selected(*selectors, task->id.number, task->thread->name)))
			return true;
	return false;
}
