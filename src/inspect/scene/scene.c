/* A scene's data. */
#include "inspect/scene/scene.h"

/* As many as a command and its shells. More are a pool, of which none is to blame. */
#define PIPE_HOLDERS_MAX 4

struct scene_process *scene_add_process(struct scene *scene, pid_t pid, const char *name)
{
	struct scene_process *process = xcalloc(1, sizeof(*process));

	process->pid = pid;
	snprintf(process->name, sizeof(process->name), "%s", name);
	vector_push(&scene->processes, process);
	*(struct scene_process **)map_obtain_u64(&scene->by_pid, (uint64_t)pid, sizeof(process),
						 NULL) = process;
	return process;
}

void scene_set_look(struct scene *scene, struct scene_process *process, struct look *look)
{
	process->look = look;
	vector_each(task, &look->tasks)
		vector_push(&process->nodes, (struct node){ .process = process, .task = task });
	vector_each(node, &process->nodes)
		*(struct node **)map_obtain(&scene->nodes, &node->task->id, sizeof(struct task_id),
					    sizeof(node), NULL) = node;
}

struct scene_process *scene_add_subject(struct scene *scene, struct inspector *inspector,
					struct look *look)
{
	struct scene_process *process = scene_add_process(scene, look->info.pid, look->info.name);

	process->is_subject = true;
	process->inspector = inspector;
	scene_set_look(scene, process, look);
	scene->cut_short |= look->cut_short;
	return process;
}

void scene_release(struct scene *scene)
{
	vector_each(each, &scene->processes) {
		struct scene_process *process = *each;

		if (!process->is_subject && process->inspector) {
			struct target *t = process->inspector->target;

			look_free(process->look);
			inspector_free(process->inspector);
			target_close(t);
		}
		free(process->refusal);
		vector_free(&process->nodes);
		free(process);
	}
	vector_free(&scene->processes);
	map_free(&scene->by_pid);
	map_free(&scene->nodes);
}

struct scene_process *scene_process(const struct scene *scene, pid_t pid)
{
	struct scene_process **process = map_find_u64(&scene->by_pid, (uint64_t)pid);

	return process ? *process : NULL;
}

struct node *scene_node(const struct scene *scene, struct task_id id)
{
	struct node **node = map_find(&scene->nodes, &id, sizeof(id));

	return node ? *node : NULL;
}

size_t scene_process_living(const struct scene_process *process)
{
	size_t count = 0;

	vector_each(node, &process->nodes)
		count += !node_has_ended(node);
	return count;
}

size_t node_count_children(const struct node *node)
{
	const struct wait *wait = &node->task->wait;

	return wait->kind == WAIT_CHILD && wait->wakers ? wait->wakers->count : 0;
}

size_t node_count_branches(const struct node *node)
{
	const struct wait *wait = &node->task->wait;
	size_t count = wait->wakers ? wait->wakers->count : 0;

	if (wait->kind == WAIT_PIPE && !wait->idle && !wait->owner_pid)
		return count <= PIPE_HOLDERS_MAX ? count : 0;
	return node_count_children(node);
}

bool node_is_held_up(const struct node *node)
{
	if (node_has_ended(node) || node->is_passing || (node->motion.is_busy && !node->is_stuck))
		return false;
	return node->is_stuck || node->task->state == TASK_STOPPED ||
	       wait_holds_work_up(&node->task->wait);
}

bool node_waits_for_ever(const struct node *node)
{
	const struct wait *wait = &node->task->wait;

	/* What a stopped thread was reading may have come since. */
	if (node->task->state == TASK_STOPPED && !wait_kinds[wait->kind].is_in_memory)
		return false;
	return (wait_holds_work_up(wait) || wait->is_private) && !wait->timed &&
	       !node->is_unproved && !node_has_ended(node);
}
