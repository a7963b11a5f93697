/* The wait-for graph of a scene. These read no target: they only work on what the scene holds. */
#pragma once

#include "inspect/scene/scene.h"

/* Sets each linked node's next and is_stuck from the waits, and lists those that are stuck. */
void graph_find_stuck(struct scene *scene, struct node_list *stuck);

/* After that: leaves only the edges that a chain should follow. */
void graph_settle(struct scene *scene);
