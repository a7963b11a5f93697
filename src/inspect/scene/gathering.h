/* The steps of gathering a scene. Private to this folder. */
#pragma once

#include "inspect/scene/scene.h"
#include "inspect/waits/peers.h"

struct gathering {
	struct scene *scene;
	struct look_options options;
	struct target_context context;
	struct peer_finder finder;
	size_t followed; /* processes that are no subjects */
};

/* Whether to give up, in which case the scene is marked as cut short. */
bool gathering_is_late(struct gathering *gathering);

/* Watches the subjects and their descendants for up to a quarter of a second, and sets their
 * motions. */
void gathering_watch(struct gathering *gathering);

/* Reads every wait and owner again, and follows them. */
void gathering_link(struct gathering *gathering);

/* Sets is_stuck in a linked scene. A live task that won't hold still gets is_unproved instead. */
void gathering_prove(struct gathering *gathering);

/* Clears the backlogs from which a connection has been accepted. Gives whether any is left. */
bool gathering_check_backlogs(struct gathering *gathering);

/* Marks as passing whatever has not lasted that long, and does not while it is watched. */
void gathering_keep_lasting(struct gathering *gathering, uint64_t wanted_ns);

/* Makes the runtimes forget what they have read. */
void scene_see_afresh(const struct scene *scene);

/* Of a thread that always wants a CPU: whether others than its own process keep it from one. */
bool motion_is_short_of_cpu(const struct motion *motion, const struct scene_process *process);

static inline bool scene_process_is_watched(const struct scene_process *process)
{
	return process->look && (process->is_subject || process->is_descendant);
}

static inline struct target *node_target(const struct node *node)
{
	return node->process->inspector->target;
}

/* Of a task that is no thread: a number that changes if it has moved. */
static inline uint64_t node_progress(const struct node *node)
{
	return runtimes_progress(node->process->inspector->runtimes, node->task);
}

/* NULL unless the node is a thread. */
static inline struct look_thread *node_thread(const struct node *node)
{
	return look_thread_of(node->process->look, node->task);
}
