/* Finding leaks: proved where a runtime found the waits unreachable, and otherwise likely. */
#include "analysis/verdict/leaks.h"

/* Fewer may well be a queue of ordinary work. */
#define LIKELY_LEAK_MIN 100

/* A wait for a lock has a holder to blame instead. */
static bool is_suspect(const struct node *node)
{
	return node->task->wait.kind == WAIT_CHANNEL && node_is_held_up(node) && !node->next &&
	       !node->motion.has_moved;
}

void leaks_find(struct leaks *leaks, const struct scene_process *process)
{
	SCOPED(map_free) struct map places = { 0 };

	vector_each(node, &process->nodes) {
		bool is_proved = node->task->is_unreachable && !node->next;

		if (node->is_stuck || !task_may_leak(node->task) ||
		    !(is_proved || is_suspect(node)))
			continue;

		struct finding *finding = map_obtain_u64(&places, (uintptr_t)node->task->trace,
							 sizeof(*finding), NULL);

		vector_push(&finding->tasks, node);
		finding->proved += is_proved;
		finding->age_ns = MAX(finding->age_ns, node->task->wait.age_ns);
	}
	map_each(struct finding, finding, &places) {
		if (finding->proved < PROVED_LEAK_MIN && finding->tasks.count < LIKELY_LEAK_MIN) {
			vector_free(&finding->tasks);
			continue;
		}
		finding->kind = FINDING_LEAK;
		finding->proof = finding->proved >= PROVED_LEAK_MIN ? PROOF_NO_WAKER : PROOF_NONE;
		vector_each(node, &finding->tasks)
			map_obtain_u64(&leaks->members, (uintptr_t)*node, 0, NULL);
		vector_push(&leaks->findings, *finding);
	}
}
