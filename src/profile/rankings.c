/* Summing a view by function and by call path. */
#include "profile/rankings.h"

#include "runtimes/own_code.h"

static void tally_add(struct tally *tally, struct tally more)
{
	tally->weight += more.weight;
	tally->samples += more.samples;
}

static int compare_self(const void *left, const void *right)
{
	const struct ranked_function *a = left, *b = right;

	return COMPARE(b->self.weight, a->self.weight)
		       ?: COMPARE(b->total.weight, a->total.weight)
				  ?: COMPARE(b->function->index, a->function->index);
}

struct function_ranking rank_functions(struct view *view)
{
	struct function_ranking ranking = { 0 };

	vector_each(share, &view->shares)
		path_of(&view->paths, share->cost->stack);
	size_t count = map_count(&view->paths.functions);
	SCOPED(memory_drop) struct ranked_function *sums = xcalloc(count, sizeof(*sums));
	SCOPED(memory_drop) const struct share **counted = xcalloc(count, sizeof(*counted));

	vector_each(share, &view->shares) {
		const struct path *path = path_of(&view->paths, share->cost->stack);
		struct tally tally = { share->weight, share->cost->samples };

		if (path)
			tally_add(&sums[path->function->index].self, tally);
		for (; path; path = path->caller) {
			size_t index = path->function->index;

			if (counted[index] != share)
				tally_add(&sums[index].total, tally);
			counted[index] = share;
			sums[index].function = path->function;
		}
	}
	for (size_t i = 0; i < count; i++)
		if (sums[i].function)
			vector_push(&ranking, sums[i]);
	vector_sort(&ranking, compare_self);
	return ranking;
}

static int compare_own(const void *left, const void *right)
{
	const struct ranked_function *a = left, *b = right;

	return COMPARE(b->own, a->own) ?: compare_self(a, b);
}

static const struct function *find_own_function(struct view *view,
						const struct profile_stack *stack)
{
	SCOPED(trace_release) struct trace trace = { 0 };

	profile_stack_trace(stack, &trace);
	struct own_frame own = own_code_top(NULL, &trace);

	for (const struct frame *at = trace.frames.items; stack && own.frame && at < own.frame;
	     at++)
		stack = stack->caller;
	const struct path *path = path_of(&view->paths, stack);

	for (const struct path *at = path; at && own.location; at = at->caller)
		if (at->function->name == own.location->function)
			return at->function;
	return path ? path->function : NULL;
}

const struct function *own_function(struct view *view, const struct profile_stack *stack)
{
	if (!stack)
		return NULL;
	while (view->own_functions.count <= stack->index)
		vector_append(&view->own_functions);

	const struct function **known = &view->own_functions.items[stack->index];

	return *known = *known ?: find_own_function(view, stack);
}

void rank_by_own_code(struct view *view, struct function_ranking *ranking)
{
	SCOPED(memory_drop)
	uint64_t *own = xcalloc(map_count(&view->paths.functions), sizeof(*own));

	vector_each(share, &view->shares) {
		const struct function *function = own_function(view, share->cost->stack);

		if (function)
			own[function->index] += share->weight;
	}
	vector_each(row, ranking)
		row->own = own[row->function->index];
	vector_sort(ranking, compare_own);
}

static uint64_t group_of(struct path_table *paths, const struct share *share)
{
	const struct path *path = path_of(paths, share->cost->stack);

	return (path ? path->index + UINT64_C(1) : 0) * ACTIVITY_COUNT + share->cost->activity;
}

static int compare_shares(const void *left, const void *right, void *paths)
{
	const struct share *a = left, *b = right;

	return COMPARE(group_of(paths, a), group_of(paths, b))
		       ?: COMPARE(a->cost->thread->index, b->cost->thread->index);
}

static int compare_stacks(const void *left, const void *right)
{
	const struct ranked_stack *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: COMPARE(a->shares, b->shares);
}

struct stack_ranking rank_stacks(struct path_table *paths, struct share *shares, size_t count)
{
	struct stack_ranking ranking = { 0 };

	if (count)
		qsort_r(shares, count, sizeof(*shares), compare_shares, paths);
	for (size_t i = 0; i < count; i++) {
		const struct cost *cost = shares[i].cost;

		if (i == 0 || group_of(paths, &shares[i]) != group_of(paths, &shares[i - 1]))
			vector_push(&ranking,
				    (struct ranked_stack){ path_of(paths, cost->stack),
							   cost->activity, 0, &shares[i], 0 });
		vector_last(&ranking)->weight += shares[i].weight;
		vector_last(&ranking)->share_count++;
	}
	vector_sort(&ranking, compare_stacks);
	return ranking;
}
