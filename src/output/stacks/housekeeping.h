/* Summing up a runtime's own sleeping threads, which would bury the program's. Private to output/.
 */
#pragma once

#include "output/stacks/stacks.h"

/* Moves them out of tasks and into aside, if that is worth doing. */
void housekeeping_set_aside(const struct look *look, struct task_set *tasks,
			    struct task_set *aside);

void housekeeping_print(struct sink *sink, const struct look *look, const struct task_set *aside);
