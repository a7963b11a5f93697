/* Scenes that a test builds by hand. */
#pragma once

#include "inspect/scene/graph.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define STAGE_PROCESSES 3

/* The first process is the subject. Process n has pid n + 1. A zeroed stage is empty. */
struct stage {
	struct look looks[STAGE_PROCESSES];
	struct map strings;
	struct scene scene;
};

static inline void stage_add(struct stage *stage, struct task_id id, struct wait wait)
{
	static const struct trace no_frames;

	vector_push(&stage->looks[id.pid - 1].tasks,
		    (struct task){ .id = id,
				   .carrier = id.kind == &thread_kind ? (pid_t)id.number : 0,
				   .state = wait.kind ? TASK_SLEEPING : TASK_RUNNING,
				   .trace = &no_frames,
				   .wait = wait });
}

/* Makes the nodes, as if every wait had been followed and what runs had been seen to be busy. */
static inline void stage_link(struct stage *stage)
{
	for (int i = 0; i < STAGE_PROCESSES; i++) {
		struct scene_process *process = scene_add_process(&stage->scene, i + 1, "staged");

		stage->looks[i].info.pid = i + 1;
		process->is_subject = i == 0;
		scene_set_look(&stage->scene, process, &stage->looks[i]);
		vector_each(node, &process->nodes) {
			node->is_linked = true;
			node->motion.is_busy = node->task->state == TASK_RUNNING;
		}
	}
}

static inline void stage_solve(struct stage *stage)
{
	SCOPED(vector_drop) struct node_list stuck = { 0 };

	graph_find_stuck(&stage->scene, &stuck);
	graph_settle(&stage->scene);
}

static inline void stage_release(struct stage *stage)
{
	scene_release(&stage->scene);
	for (int i = 0; i < STAGE_PROCESSES; i++)
		task_list_release(&stage->looks[i].tasks);
	map_free(&stage->strings);
}

static inline struct wait wait_for_mutex(uint64_t address, pid_t pid, pid_t owner)
{
	return (struct wait){
		.kind = WAIT_MUTEX, .address = address, .owner_pid = pid, .owner_tid = owner
	};
}
