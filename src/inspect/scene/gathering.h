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

/* Watches the live subjects' threads for up to a quarter of a second, and sets their motions. */
void gathering_watch(struct gathering *gathering);

/* Reads every wait and owner again, and follows them. */
void gathering_link(struct gathering *gathering);

/* Sets is_stuck in a linked scene. A live task that won't hold still gets is_unproved instead. */
void gathering_prove(struct gathering *gathering);

static inline struct target *node_target(const struct node *node)
{
	return node->process->inspector->target;
}

/* NULL unless the node is a thread. */
static inline struct look_thread *node_thread(const struct node *node)
{
	return look_thread_of(node->process->look, node->task);
}
