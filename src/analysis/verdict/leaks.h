/* Large groups of tasks that are stuck at one place. Private to this folder. */
#pragma once

#include "analysis/verdict/verdict.h"

struct leaks {
	VECTOR(struct finding) findings;
	struct map members; /* by node */
};

/* Adds those of one process. */
void leaks_find(struct leaks *leaks, const struct scene_process *process);
