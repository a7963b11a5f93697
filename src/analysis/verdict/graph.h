/* The wait-for graph: whom each thread waits for, in its own process or in another. */
#pragma once

#include "analysis/activity.h"
#include "analysis/waits/peers.h"

struct graph_process;

struct node {
	struct graph_process *process;
	struct look_thread *thread;
	struct wait *wait;
	struct activity activity;
	/* The thread that must act first, where one can be named and seen. */
	struct node *next;
	/* Of a pipe, a child or a file lock: the processes of which any thread could act. */
	const struct tid_list *peers;
	/* Nothing can ever end its wait. In a live process this has been proved. */
	bool is_stuck;
	bool is_linked, is_unproved;
};

struct node_list {
	struct node **items;
	size_t count, capacity;
};

struct graph_process {
	pid_t pid;
	char name[THREAD_NAME_SIZE];
	char *refusal; /* why it couldn't be looked at, in which case the rest is empty */
	struct inspector *inspector;
	struct look *look;
	struct wait *waits; /* one per thread of the look, as are the nodes */
	struct node *nodes;
	size_t node_count;
	size_t unstuck; /* how many of its living threads may yet act */
};

struct wait_graph {
	VECTOR(struct graph_process *) processes; /* the target first, then those it led to */
	struct map nodes;                         /* by tid */
	struct peer_finder finder;
	struct look_options options;
	struct target_context context;
};

/* The graph borrows the inspector and the look, which it brings up to date. */
void wait_graph_build(struct wait_graph *graph, struct inspector *inspector, struct look *look,
		      const struct look_options *options, const struct target_context *context);
void wait_graph_release(struct wait_graph *graph);

/* Reads every wait and owner again, and follows them. */
void wait_graph_relink(struct wait_graph *graph);

/* NULL if the graph never came to it. */
struct graph_process *wait_graph_process(const struct wait_graph *graph, pid_t pid);

static inline pid_t node_tid(const struct node *node)
{
	return node->thread->snapshot.tid;
}

static inline struct target *node_target(const struct node *node)
{
	return node->process->inspector->target;
}

static inline bool node_has_ended(const struct node *node)
{
	return node->thread->snapshot.gone || node->thread->snapshot.state == THREAD_ZOMBIE;
}

/* Whether it has work to do and is kept from it. */
bool node_is_held_up(const struct node *node);

/* Whether it is blocked, with no timeout, and has not been seen to move. */
bool node_waits_for_ever(const struct node *node);
