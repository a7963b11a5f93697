/* One answer from the verdicts on a scene's subjects: each root cause once, the gravest first. */
#pragma once

#include "analysis/verdict/verdict.h"

struct verdict_list {
	struct verdict **items;
	size_t count, capacity;
};

struct cause {
	/* As a subject's verdict has it, but with the tasks of all. Only that list is its own. */
	struct finding finding;
	struct node_list roots;   /* a cycle in its order, or else the ends of the chains */
	struct node_list waiters; /* each one's next is a root or another of these */
	/* The first thread of each process whose title says that it may hold the lock. */
	struct node_list suspects;
	bool is_mild; /* only parents wait, for children that nothing holds up */
};

struct ranking {
	const struct scene *scene;
	struct verdict_list crashed; /* borrowed, like the next two */
	VECTOR(struct cause) causes;
	struct verdict_list unknown, healthy; /* the subjects that have no part in any cause */
};

/* It borrows from the verdicts, which are all on that scene. */
struct ranking ranking_make(const struct scene *scene, const struct verdict_list *verdicts);
void ranking_release(struct ranking *ranking);

/* Frees the verdicts too. */
void verdict_list_release(struct verdict_list *verdicts);
