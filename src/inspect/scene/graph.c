/* Which tasks can never go on: the largest set whose members depend only on each other. */
#include "inspect/scene/graph.h"

struct search {
	struct scene *scene;
	struct map dependents;  /* struct node_list, by the node or process that they wait for */
	struct node_list freed; /* whose dependents are yet to be asked again */
};

/* The node or process that a waker is; NULL if the scene lacks it. */
static const void *find_waker(const struct scene *scene, struct task_id id)
{
	if (id.kind)
		return scene_node(scene, id);
	return scene_process(scene, (pid_t)id.pid);
}

static bool waker_is_stuck(const struct scene *scene, struct task_id id)
{
	const struct scene_process *process = id.kind ? NULL : scene_process(scene, (pid_t)id.pid);
	const struct node *node = id.kind ? scene_node(scene, id) : NULL;

	return process ? process->nodes.count && !process->unstuck : node && node->is_stuck;
}

static bool depends_only_on_stuck(const struct scene *scene, const struct node *node)
{
	const struct wait *wait = &node->task->wait;
	const struct wakers *wakers = wait->wakers;

	/* Whoever its owner is, nothing is left to end the wait. */
	if (wait->was_proved_stuck || (wait->is_private && !node->process->unstuck))
		return true;
	if (wait->idle || wait->evidence != EVIDENCE_RECORDED || wait->is_open)
		return false;
	if (!wakers)
		return wait->owner_fate != OWNER_PRESENT || (node->next && node->next->is_stuck);
	/* Where all must act, one that is stuck settles it; where any may, one that is not. */
	for (size_t i = 0; i < wakers->count; i++)
		if (waker_is_stuck(scene, wakers->ids[i]) == !!wakers->needs_all)
			return wakers->needs_all;
	return wakers->count && !wakers->needs_all;
}

static void add_dependent(struct search *search, const void *awaited, struct node *node)
{
	struct node_list *list =
		map_obtain_u64(&search->dependents, (uintptr_t)awaited, sizeof(*list), NULL);

	vector_push(list, node);
}

static void note_dependencies(struct search *search, struct node *node)
{
	const struct wakers *wakers = node->task->wait.wakers;

	if (node->task->wait.is_private)
		add_dependent(search, node->process, node);
	if (!wakers)
		add_dependent(search, node->next, node);
	for (size_t i = 0; wakers && i < wakers->count; i++)
		add_dependent(search, find_waker(search->scene, wakers->ids[i]), node);
}

static void reconsider(struct search *search, struct node *node)
{
	if (!node->is_stuck || depends_only_on_stuck(search->scene, node))
		return;
	node->is_stuck = false;
	node->process->unstuck++;
	vector_push(&search->freed, node);
}

/* What is freed stays free, so the dependents of each need asking only once. */
static void reconsider_dependents(struct search *search, const void *awaited)
{
	struct node_list *list = map_find_u64(&search->dependents, (uintptr_t)awaited);

	while (list && list->count)
		reconsider(search, list->items[--list->count]);
}

static struct node *find_owner(const struct scene *scene, const struct node *node)
{
	const struct wait *wait = &node->task->wait;

	if (!node->is_linked || node->is_unproved || wait->owner_fate != OWNER_PRESENT)
		return NULL;
	return scene_node(scene, wait_owner(wait));
}

/* Starts from all that wait without a timeout, and strikes out those that may be woken. */
void graph_find_stuck(struct scene *scene, struct node_list *stuck)
{
	struct search search = { .scene = scene };
	size_t kept = 0;

	stuck->count = 0;
	vector_each(process, &scene->processes) {
		(*process)->unstuck = (*process)->has_unknown_thread;
		vector_each(node, &(*process)->nodes) {
			node->next = find_owner(scene, node);
			node->is_stuck = node->is_linked && node_waits_for_ever(node);
			(*process)->unstuck += !node->is_stuck && !node_has_ended(node);
			if (node->is_stuck) {
				vector_push(stuck, node);
				note_dependencies(&search, node);
			}
		}
	}
	vector_each(node, stuck)
		reconsider(&search, *node);
	while (search.freed.count) {
		const struct node *freed = search.freed.items[--search.freed.count];

		reconsider_dependents(&search, freed);
		reconsider_dependents(&search, freed->process);
	}
	vector_each(node, stuck)
		if ((*node)->is_stuck)
			stuck->items[kept++] = *node;
	stuck->count = kept;
	map_each(struct node_list, list, &search.dependents)
		vector_free(list);
	map_free(&search.dependents);
	vector_free(&search.freed);
}

/* Ranks the stuck wakers. Any would do, but one in another process explains the most. */
static int telling(const struct node *waiter, const struct node *waker)
{
	if (!waker || !waker->is_stuck)
		return -1;
	return 4 * (waker->process != waiter->process) + 2 * (waker->task->wait.wakers != NULL) +
	       (waker != waiter);
}

static struct node *pick_waker(const struct scene *scene, const struct node *waiter)
{
	const struct wakers *wakers = waiter->task->wait.wakers;
	struct node *best = NULL;

	for (const struct task_id *id = wakers->ids; id < wakers->ids + wakers->count; id++) {
		struct scene_process *process = scene_process(scene, (pid_t)id->pid);

		if (id->kind && telling(waiter, scene_node(scene, *id)) > telling(waiter, best))
			best = scene_node(scene, *id);
		if (id->kind || !process || process->unstuck)
			continue;
		vector_each(node, &process->nodes)
			if (telling(waiter, node) > telling(waiter, best))
				best = node;
	}
	return best;
}

static struct scene_process *child_of(const struct scene *scene, const struct node *node, size_t i)
{
	const struct wait *wait = &node->task->wait;

	return wait->wakers ? scene_process(scene, (pid_t)wait->wakers->ids[i].pid) : NULL;
}

/* Such a process may have inherited a listener, but it doesn't serve. */
static bool only_sleeps(const struct scene_process *process)
{
	vector_each(node, &process->nodes)
		if (node->task->wait.kind != WAIT_SLEEP)
			return false;
	return true;
}

/* A parent whose children are all servers is idle while it waits for them. */
static void mark_supervisors(struct scene *scene)
{
	SCOPED(map_free) struct map serving = { 0 };

	/* A child comes after the parent that led to it. */
	for (size_t p = scene->processes.count; p-- > 0;) {
		struct scene_process *process = scene->processes.items[p];

		if (process->listeners.count && !only_sleeps(process))
			map_obtain_u64(&serving, (uintptr_t)process, 0, NULL);
		vector_each(node, &process->nodes) {
			struct wait *wait = &node->task->wait;
			size_t count = node_count_children(node), servers = 0;

			for (size_t i = 0; i < count; i++)
				servers += map_find_u64(&serving, (uintptr_t)child_of(scene, node,
										      i)) != NULL;
			if (!count || servers < count || node->is_stuck ||
			    !wait_is_supervising(wait) || (process->listeners.count && count == 1))
				continue;
			wait->idle = true;
			map_obtain_u64(&serving, (uintptr_t)process, 0, NULL);
		}
	}
}

/* A parent waits for all of a child, so the chain goes on with whichever task there is held up. */
static struct node *pick_child_task(const struct scene *scene, const struct node *parent)
{
	struct node *best = NULL;

	for (size_t i = 0; i < node_count_branches(parent); i++) {
		struct scene_process *child = child_of(scene, parent, i);

		for (size_t n = 0; child && child != parent->process && n < child->nodes.count;
		     n++) {
			struct node *node = &child->nodes.items[n];

			if (node->is_linked && node_is_held_up(node) &&
			    (node->is_stuck || !wait_passes_time(&node->task->wait)) &&
			    (!best || node->is_stuck > best->is_stuck))
				best = node;
		}
	}
	return best;
}

static void settle(const struct scene *scene, struct node *node)
{
	struct wait *wait = &node->task->wait;

	if (node->is_stuck && wait->wakers)
		node->next = pick_waker(scene, node) ?: node->next;
	if (!node->next && !node->is_unproved)
		node->next = pick_child_task(scene, node);
	if (!node_is_held_up(node) || (node->next && node_has_ended(node->next)))
		node->next = NULL;
	/* A task that runs, or is in a system call, does whatever its thread does. */
	if (node->task->id.kind != &thread_kind && node->task->carrier && wait->kind == WAIT_NONE)
		node->next = scene_node(scene, thread_id(node->process->pid, node->task->carrier));
	/* An owner that was read while its waiter moved may have exited in good order. */
	if (node->is_unproved && wait->owner_fate != OWNER_PRESENT) {
		wait->owner_fate = OWNER_PRESENT;
		wait->owner_pid = wait->owner_tid = 0;
		wait->owner_task = (struct task_id){ 0 };
	}
}

void graph_settle(struct scene *scene)
{
	mark_supervisors(scene);
	vector_each(process, &scene->processes)
		vector_each(node, &(*process)->nodes)
			settle(scene, node);
}
