/* Telling the waits that sonde causes from those that it is asked about. */
#include "inspect/scene/own_waits.h"

#include "base/file.h"

#include <fcntl.h>

struct excuses {
	char *output, *errors; /* what sonde's own descriptors lead to; either may be NULL */
	struct map pids;       /* sonde, and the processes that wait for it */
};

static bool reads_own_output(const struct excuses *excuses, const struct wait *wait)
{
	return wait->kind == WAIT_PIPE && wait->access == ACCESS_READ && wait->object &&
	       (strcmp(wait->object, excuses->output ?: "") == 0 ||
		strcmp(wait->object, excuses->errors ?: "") == 0);
}

static bool is_excused(const struct excuses *excuses, const struct wait *wait)
{
	if (wait->kind != WAIT_CHILD && !(wait->kind == WAIT_PIPE && wait->access == ACCESS_READ))
		return false;
	for (size_t i = 0; wait->wakers && i < wait->wakers->count; i++)
		if (map_find_u64(&excuses->pids, (uint64_t)wait->wakers->ids[i].pid))
			return true;
	return reads_own_output(excuses, wait);
}

/* Gives whether there were more processes than before. */
static bool excuse_more(struct scene *scene, struct excuses *excuses)
{
	size_t before = map_count(&excuses->pids);

	vector_each(process, &scene->processes)
		vector_each(node, &(*process)->nodes) {
			if (node->is_stuck || !is_excused(excuses, &node->task->wait))
				continue;
			node->task->wait.idle = true;
			node->next = NULL;
			map_obtain_u64(&excuses->pids, (uint64_t)(*process)->pid, 0, NULL);
		}
	return map_count(&excuses->pids) > before;
}

void scene_excuse_waits_for_sonde(struct scene *scene)
{
	struct excuses excuses = { .output = file_read_link(AT_FDCWD, "/proc/self/fd/1"),
				   .errors = file_read_link(AT_FDCWD, "/proc/self/fd/2") };

	map_obtain_u64(&excuses.pids, (uint64_t)getpid(), 0, NULL);
	while (excuse_more(scene, &excuses))
		continue;
	map_free(&excuses.pids);
	free(excuses.output);
	free(excuses.errors);
}
