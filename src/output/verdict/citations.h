/* The tasks whose stacks bear a verdict out, and with them their processes. Private to this folder.
 */
#pragma once

#include "analysis/verdict/verdict.h"

struct citations {
	struct map nodes;
	struct map processes; /* const struct scene_process *, the subject first */
};

/* Those of the first so many findings. */
struct citations gather_citations(const struct verdict *verdict, size_t findings);
void release_citations(struct citations *cited);

/* Adds the children of a parent that waits for any of them, and none of which is held up. */
void list_children(const struct verdict *verdict, const struct finding *finding,
		   struct node_list *nodes);
