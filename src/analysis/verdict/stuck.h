/* Which threads of a wait-for graph can never go on. */
#pragma once

#include "analysis/verdict/graph.h"

/* Sets is_stuck in a linked graph. A live thread that won't hold still gets is_unproved instead. */
void stuck_threads_mark(struct wait_graph *graph);
