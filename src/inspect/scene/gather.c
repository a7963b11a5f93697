/* Gathering a scene: following each wait to the processes that can end it. */
#include "inspect/scene/gathering.h"

#include "base/duration.h"
#include "inspect/scene/graph.h"
#include "targets/live/family.h"

#include <unistd.h>

#define FOLLOWED_MAX 63

bool gathering_is_late(struct gathering *gathering)
{
	bool is_late = deadline_passed(gathering->options.deadline);

	gathering->scene->cut_short |= is_late;
	return is_late;
}

static void fetch_missing_registers(const struct gathering *gathering,
				    struct scene_process *process)
{
	SCOPED(vector_drop) VECTOR(struct look_thread *) threads = { 0 };
	struct look_options options = gathering->options;

	vector_each(node, &process->nodes)
		if (node->task->wait.needs_registers) {
			vector_push(&threads, node_thread(node));
			node->motion.steady = (struct own_frame){ 0 }; /* its trace is replaced */
		}
	if (!threads.count)
		return;
	options.want_all_registers = true;
	threads_look_again(process->inspector, &options, threads.items, threads.count);
	inspector_read_waits(process->inspector, process->look);
}

static struct error *look_at(struct gathering *gathering, struct scene_process *process)
{
	struct target *t;
	struct look *look;
	struct error *err;

	if (process->pid == getpid())
		return error_new(ERROR_UNSUPPORTED, "it is sonde itself");
	if ((err = process_open(process->pid, &gathering->context, &t)))
		return err;
	process->inspector = inspector_new(t);
	if ((err = inspector_look(process->inspector, &gathering->options, &look)))
		return err;
	scene_set_look(gathering->scene, process, look);
	fetch_missing_registers(gathering, process);
	return NULL;
}

/* The process that a wait leads to. NULL past the limits. */
static struct scene_process *follow(struct gathering *gathering, const struct node *waiter,
				    pid_t pid)
{
	struct scene_process *process = scene_process(gathering->scene, pid);
	struct kinship kin;

	if (process || !target_is_live(node_target(waiter)) ||
	    gathering->followed == FOLLOWED_MAX || gathering_is_late(gathering))
		return process;
	gathering->followed++;
	process = scene_add_process(gathering->scene, pid, family_read(pid, &kin) ? kin.name : "");

	SCOPED(error_drop) struct error *err = look_at(gathering, process);

	if (err)
		process->refusal = TAKE(err->message);
	return process;
}

static void enqueue(struct node_list *queue, struct node *node)
{
	if (node && !node->is_linked) {
		vector_push(queue, node);
		node->is_linked = true;
	}
}

static bool all_wait_for_ever(const struct scene_process *process)
{
	vector_each(node, &process->nodes)
		if (!node_waits_for_ever(node) && !node_has_ended(node))
			return false;
	return process->nodes.count;
}

/* Queues all of its tasks, unless one of them could still act. process may be NULL. */
static bool enqueue_if_all_wait(struct node_list *queue, const struct scene_process *process)
{
	if (!process || !all_wait_for_ever(process))
		return false;
	vector_each(node, &process->nodes)
		enqueue(queue, node);
	return true;
}

/* Processes are followed only while all of them could be stuck: one free thread settles it. */
static void follow_wakers(struct gathering *gathering, const struct node *waiter,
			  struct node_list *queue)
{
	const struct wakers *wakers = waiter->task->wait.wakers;
	const struct task_id *end = wakers->ids + wakers->count;

	for (const struct task_id *id = wakers->ids; id < end && !wakers->needs_all; id++) {
		const struct scene_process *known = scene_process(gathering->scene, (pid_t)id->pid);

		if (!id->kind && known && !all_wait_for_ever(known))
			return;
	}
	for (const struct task_id *id = wakers->ids; id < end; id++) {
		struct scene_process *process = follow(gathering, waiter, (pid_t)id->pid);

		if (id->kind)
			enqueue(queue, scene_node(gathering->scene, *id));
		else if (!enqueue_if_all_wait(queue, process) && !wakers->needs_all)
			return;
	}
}

static void follow_owner(struct gathering *gathering, const struct node *waiter,
			 struct node_list *queue)
{
	const struct wait *wait = &waiter->task->wait;
	struct scene_process *process =
		wait->owner_pid ? follow(gathering, waiter, wait->owner_pid) : NULL;
	struct node *owner = scene_node(gathering->scene, wait_owner(wait));

	if (!owner || owner->is_linked)
		return;
	enqueue(queue, owner);
	enqueue_if_all_wait(queue, process);
}

/* They are opened first, so that one window watches them with the subjects. */
static void follow_children(struct gathering *gathering)
{
	struct scene *scene = gathering->scene;

	for (size_t p = 0; p < scene->processes.count; p++) {
		vector_each(node, &scene->processes.items[p]->nodes) {
			const struct wait *wait = &node->task->wait;

			if (wait->kind != WAIT_CHILD && wait->kind != WAIT_PIPE)
				continue;
			wait_find_peers(&gathering->finder, node_target(node), node->task);
			for (size_t i = 0; i < node_count_branches(node); i++) {
				struct scene_process *child =
					follow(gathering, node, (pid_t)wait->wakers->ids[i].pid);

				if (child)
					child->is_descendant = true;
			}
		}
	}
	peer_finder_release(&gathering->finder);
}

static void read_listeners(struct gathering *gathering)
{
	SCOPED(networks_release) struct networks networks = { 0 };

	vector_each(process, &gathering->scene->processes)
		if (scene_process_is_watched(*process))
			target_listeners((*process)->inspector->target, &networks,
					 &(*process)->listeners);
}

static bool has_live_backlog(const struct scene_process *process)
{
	return listeners_find_backlog(&process->listeners) &&
	       target_is_live(process->inspector->target);
}

bool gathering_check_backlogs(struct gathering *gathering)
{
	SCOPED(networks_release) struct networks networks = { 0 };
	bool any = false;

	vector_each(process, &gathering->scene->processes) {
		if (has_live_backlog(*process))
			listeners_keep_stalled(&networks, (*process)->pid, &(*process)->listeners);
		any |= has_live_backlog(*process);
	}
	return any;
}

/* The children that also hold the socket on which the process's connections wait. */
static void list_sharers(const struct scene_process *process, struct tid_list *sharers)
{
	SCOPED(networks_release) struct networks networks = { 0 };
	SCOPED(vector_drop) struct tid_list children = { 0 };
	uint64_t inode = listeners_find_backlog(&process->listeners)->inode;

	family_children(process->pid, &children);
	vector_each(child, &children) {
		struct listeners held;

		listeners_read(&networks, *child, &held);
		for (size_t i = 0; i < held.count; i++)
			if (held.items[i].inode == inode)
				vector_push(sharers, *child);
	}
}

/*
 * A server's master often opens the socket and leaves the accepting to its workers. They are
 * looked at only if the connections still wait at that instant.
 */
static void follow_workers(struct gathering *gathering, uint64_t patience)
{
	struct scene *scene = gathering->scene;

	for (size_t p = 0; p < scene->processes.count; p++) {
		const struct scene_process *master = scene->processes.items[p];
		SCOPED(vector_drop) struct tid_list sharers = { 0 };

		if (has_live_backlog(master))
			list_sharers(master, &sharers);
		if (!sharers.count)
			continue;
		clock_sleep_until(MIN(patience, gathering->options.deadline));
		gathering_check_backlogs(gathering);
		for (size_t i = 0; i < sharers.count && has_live_backlog(master); i++) {
			struct scene_process *worker =
				follow(gathering, master->nodes.items, sharers.items[i]);

			if (worker) {
				worker->is_descendant = true;
				worker->master = master;
			}
		}
	}
}

struct standing {
	struct node *node;
	uint64_t progress;
};

struct standings {
	struct standing *items;
	size_t count, capacity;
};

/* Of the tasks that are held up and are no threads, which the watch does not see. */
static void note_standings(const struct scene *scene, struct standings *standings)
{
	vector_each(process, &scene->processes)
		vector_each(node, &(*process)->nodes)
			if (!node->task->thread && node_is_held_up(node) &&
			    target_is_live(node_target(node)))
				vector_push(standings,
					    (struct standing){ node, node_progress(node) });
}

static void watch_threads_and_backlogs(struct gathering *gathering)
{
	read_listeners(gathering);

	uint64_t patience = clock_now() + BACKLOG_PATIENCE_NS;
	SCOPED(vector_drop) struct standings standings = { 0 };

	follow_workers(gathering, patience);
	note_standings(gathering->scene, &standings);
	gathering_watch(gathering);
	scene_see_afresh(gathering->scene);
	vector_each(standing, &standings)
		standing->node->motion.has_moved =
			node_progress(standing->node) != standing->progress;
	if (gathering_check_backlogs(gathering) && clock_now() < patience) {
		clock_sleep_until(MIN(patience, gathering->options.deadline));
		gathering_check_backlogs(gathering);
	}
}

static void follow_waits(struct gathering *gathering)
{
	struct scene *scene = gathering->scene;
	SCOPED(vector_drop) struct node_list queue = { 0 };
	SCOPED(map_free) struct map followed = { 0 };

	vector_each(process, &scene->processes)
		vector_each(node, &(*process)->nodes) {
			node->is_linked = false;
			if (scene_process_is_watched(*process))
				enqueue(&queue, node);
		}
	for (size_t i = 0; i < queue.count; i++) {
		struct node *node = queue.items[i];
		struct wait *wait = &node->task->wait;
		bool added = false;

		wait_find_peers(&gathering->finder, node_target(node), node->task);
		if (wait->wakers)
			map_obtain_u64(&followed, (uintptr_t)wait->wakers, 1, &added);
		if (added)
			follow_wakers(gathering, node, &queue);
		if (wait->owner_fate == OWNER_PRESENT && !node->is_unproved)
			follow_owner(gathering, node, &queue);
	}
}

static void read_waits(struct gathering *gathering)
{
	vector_each(process, &gathering->scene->processes)
		if ((*process)->look)
			inspector_read_waits((*process)->inspector, (*process)->look);
}

void gathering_link(struct gathering *gathering)
{
	peer_finder_release(&gathering->finder);
	read_waits(gathering);
	follow_waits(gathering);
}

void scene_gather(struct scene *scene, const struct look_options *options,
		  const struct target_context *context)
{
	struct gathering gathering = {
		.scene = scene,
		.options = *options,
		.context = *context,
		.finder.holders.everywhere = true,
	};

	gathering.options.leave_peers = true;
	follow_children(&gathering);
	watch_threads_and_backlogs(&gathering);
	vector_each(process, &scene->processes)
		fetch_missing_registers(&gathering, *process);
	follow_waits(&gathering);
	gathering_prove(&gathering);
	graph_settle(scene);
	if (scene->lasting_ns)
		gathering_keep_lasting(&gathering, scene->lasting_ns);
	peer_finder_release(&gathering.finder);
}

struct error *scene_check_alive(const struct scene_process *process)
{
	struct target *t = process->inspector->target;

	if (!target_is_live(t))
		return NULL;
	/* A process that exits loses its memory first, and its threads may linger. */
	vector_each(node, &process->nodes) {
		uint8_t byte;

		if (!node_has_ended(node) && node->task->trace->frames.count &&
		    target_read(t, node->task->trace->frames.items[0].sp, &byte, 1))
			return NULL;
	}

	SCOPED(error_drop) struct error *err = target_refresh(t);

	if (scene_process_living(process) && !(err && err->code == ERROR_NOT_FOUND))
		return NULL;
	return inspector_exit_error(t);
}
