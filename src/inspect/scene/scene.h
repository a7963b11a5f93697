/*
 * A scene: some processes over a short time, and those that their waits lead to. Each task is a
 * node that says whom it waits for. Once gathered, it is plain data.
 */
#pragma once

#include "inspect/inspector.h"
#include "runtimes/own_code.h"

/* What watching a thread for a moment showed. */
struct motion {
	bool is_busy;
	bool is_starved;      /* it is busy, and gets little of the CPU time that it wants */
	bool has_moved;       /* it slept and woke while it was watched */
	unsigned cpu_percent; /* of one CPU; 0 if unknown */
	/* Of a busy thread: the deepest frame that was there each time. Its frame may be NULL. */
	struct own_frame steady;
	bool is_well_sampled;  /* often enough for that frame to be more than chance */
	const char *kept_loop; /* the event loop whose callback it never left, or NULL */
};

struct node {
	struct scene_process *process;
	struct task *task;
	struct motion motion;
	/* The task that must act first, where one can be named and seen. */
	struct node *next;
	bool is_stuck;  /* nothing can ever end its wait. In a live process this has been proved */
	bool is_linked; /* its wait has been followed */
	bool is_unproved; /* it would not hold still for the proof */
	bool is_passing;  /* its wait did not last as long as was asked */
};

struct node_list {
	struct node **items;
	size_t count, capacity;
};

struct scene_process {
	pid_t pid;
	char name[THREAD_NAME_SIZE];
	bool is_subject;    /* it was asked about, and its inspector and look are borrowed */
	bool is_descendant; /* a subject depends on it, directly or not, so it is watched too */
	char *refusal;      /* why it couldn't be looked at, in which case the rest is empty */
	struct inspector *inspector;
	struct look *look;
	VECTOR(struct node) nodes;  /* one for each task of the look, in its order */
	size_t unstuck;             /* how many of its living tasks may yet act */
	bool has_unknown_thread;    /* which began after the look, and counts among those */
	struct listeners listeners; /* only a backlog that has stalled is kept */
	bool is_backlog_young;      /* it was not seen to last as long as was asked */
	unsigned cpu_percent;       /* of one CPU, for all of its threads */
	bool is_throttled;          /* by its cgroup, while it was watched */

	/* Its parent, if both hold a socket on which connections wait to be accepted; else NULL. */
	const struct scene_process *master;
};

/* A zeroed scene is empty. */
struct scene {
	VECTOR(struct scene_process *) processes; /* the subjects first */
	struct map by_pid;                        /* struct scene_process * */
	struct map nodes;                         /* struct node *, by struct task_id */
	uint64_t lasting_ns; /* only what has lasted so long is to count. Set before gathering */
	bool cut_short;      /* by the deadline or the user */
};

/* Adds a process that has no look yet. */
struct scene_process *scene_add_process(struct scene *scene, pid_t pid, const char *name);

/* Makes the process's nodes. */
void scene_set_look(struct scene *scene, struct scene_process *process, struct look *look);

/* Adds a process to ask about. inspector may be NULL for a scene that is not to be gathered. */
struct scene_process *scene_add_subject(struct scene *scene, struct inspector *inspector,
					struct look *look);

/*
 * Watches the subjects, all in one window, and brings their looks up to date. Then follows their
 * waits, opening other processes with context, and proves which tasks can never go on.
 */
void scene_gather(struct scene *scene, const struct look_options *options,
		  const struct target_context *context);

/* ERROR_NOT_FOUND if the process has exited since its look, when any verdict would be stale. */
struct error *scene_check_alive(const struct scene_process *process);

void scene_release(struct scene *scene);

/* Each is NULL if the scene never came to it. */
struct scene_process *scene_process(const struct scene *scene, pid_t pid);
struct node *scene_node(const struct scene *scene, struct task_id id);

/* How many of its tasks have not ended. */
size_t scene_process_living(const struct scene_process *process);

/* How many children it waits for. They are its wait's wakers. */
size_t node_count_children(const struct node *node);

/* How many processes a wait leads into whole: a parent's children, or the few that hold a pipe. */
size_t node_count_branches(const struct node *node);

static inline bool node_has_ended(const struct node *node)
{
	return node->task->state == TASK_ENDED;
}

/* Whether it has work to do and is kept from it. */
bool node_is_held_up(const struct node *node);

/* Whether only another task can end its wait, and it has not been seen to move. */
bool node_waits_for_ever(const struct node *node);
