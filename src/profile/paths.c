/* Turning stacks into call paths, each node of the tree once. */
#include "profile/paths.h"

static const struct function *obtain_function(struct path_table *table,
					      const struct profile_site *site,
					      const struct location *location)
{
	/* Pooled names compare by address. */
	uintptr_t key[] = { (uintptr_t)location->function, site->is_kernel };
	bool added;
	struct function *function =
		map_obtain(&table->functions, key, sizeof(key), sizeof(*function), &added);

	if (added)
		*function = (struct function){ location->function, site, location,
					       (uint32_t)map_count(&table->functions) - 1, false };
	function->in_several_modules |= function->site->module != site->module;
	return function;
}

static const struct path *extend(struct path_table *table, const struct path *path,
				 const struct profile_site *site)
{
	SCOPED(vector_drop) VECTOR(const struct location *) chain = { 0 };

	for (const struct location *at = site->location; at; at = at->caller)
		vector_push(&chain, at);
	while (chain.count) {
		struct path key = { path, obtain_function(table, site, chain.items[--chain.count]),
				    (uint32_t)map_count(&table->paths) };
		bool added;
		struct path *callee = map_obtain(&table->paths, &key, offsetof(struct path, index),
						 sizeof(*callee), &added);

		if (added)
			*callee = key;
		path = callee;
	}
	return path;
}

const struct path *path_of(struct path_table *table, const struct profile_stack *stack)
{
	SCOPED(vector_drop) VECTOR(const struct profile_stack *) unseen = { 0 };

	/* A caller's index is below its callees', so this covers the whole stack. */
	while (stack && table->by_stack.count <= stack->index)
		vector_append(&table->by_stack);
	for (; stack && !table->by_stack.items[stack->index]; stack = stack->caller)
		vector_push(&unseen, stack);
	const struct path *path = stack ? table->by_stack.items[stack->index] : NULL;

	while (unseen.count) {
		stack = unseen.items[--unseen.count];
		path = table->by_stack.items[stack->index] = extend(table, path, stack->site);
	}
	return path;
}

void path_table_free(struct path_table *table)
{
	map_free(&table->functions);
	map_free(&table->paths);
	vector_free(&table->by_stack);
}
