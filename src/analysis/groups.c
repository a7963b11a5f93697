/* Grouping stacks and folding recursion. */
#include "analysis/groups.h"

#define CYCLE_LENGTH_MAX 64
#define ROUNDS_MIN 3

/* A runtime's frame is the same whether it is interpreted or compiled. */
static uint64_t place_of(const struct frame *frame)
{
	uint64_t place =
		frame->named_by_runtime && frame->location ? (uintptr_t)frame->location : frame->pc;

	return place << 1 | frame->guessed;
}

static size_t rounds_at(const struct trace *trace, size_t start, size_t length)
{
	const struct frame *frames = trace->frames.items;
	size_t end = start + length;

	while (end < trace->frames.count &&
	       place_of(&frames[end]) == place_of(&frames[end - length]))
		end++;
	return (end - start) / length;
}

static struct fold_list fold_recursion(const struct trace *trace)
{
	struct fold_list folds = { 0 };

	for (size_t start = 0; start < trace->frames.count;) {
		struct fold best = { start, 1, 1 };

		for (size_t length = 1; length <= CYCLE_LENGTH_MAX &&
					start + ROUNDS_MIN * length <= trace->frames.count;
		     length++) {
			size_t rounds = rounds_at(trace, start, length);

			if (rounds >= ROUNDS_MIN && rounds * length > best.rounds * best.length)
				best = (struct fold){ start, length, rounds };
		}
		if (best.rounds == 1 && folds.count && vector_last(&folds)->rounds == 1)
			vector_last(&folds)->length++;
		else
			vector_push(&folds, best);
		start += best.length * best.rounds;
	}
	return folds;
}

struct key {
	uint64_t *items;
	size_t count, capacity;
};

static void key_add_frames(struct key *key, const struct trace *trace, size_t start, size_t length)
{
	for (size_t i = start; i < start + length; i++)
		vector_push(key, place_of(&trace->frames.items[i]));
}

/* The number first stored under key, which is `number` if the key is new. */
static size_t first_with(struct map *seen, const struct key *key, size_t number)
{
	bool is_new;
	size_t *first = map_obtain(seen, key->items, key->count * sizeof(uint64_t), sizeof(*first),
				   &is_new);

	if (is_new)
		*first = number;
	return *first;
}

bool task_has_crashed(const struct look *look, const struct task *task)
{
	return look->info.signal.number && task->thread &&
	       look->info.signal.tid == task->thread->tid;
}

static int compare_groups(const void *left, const void *right, void *look)
{
	const struct task_set *a = &((const struct stack_group *)left)->tasks;
	const struct task_set *b = &((const struct stack_group *)right)->tasks;

	return COMPARE(task_has_crashed(look, b->items[0]), task_has_crashed(look, a->items[0]))
		       ?: COMPARE(a->count, b->count) ?: COMPARE(a->items[0], b->items[0]);
}

static void find_likenesses(struct stack_groups *groups)
{
	SCOPED(map_free) struct map shapes = { 0 };
	SCOPED(vector_drop) struct key key = { 0 };

	for (size_t i = 0; i < groups->count; i++) {
		struct stack_group *group = &groups->items[i];
		const struct trace *trace = group->tasks.items[0]->trace;
		bool recurses = false;

		group->folds = fold_recursion(trace);
		key.count = 0;
		vector_push(&key, trace->end);
		vector_push(&key, place_of(&trace->created_by));
		vector_each(fold, &group->folds) {
			recurses |= fold->rounds > 1;
			vector_push(&key, fold->length << 1 | (fold->rounds > 1));
			key_add_frames(&key, trace, fold->start, fold->length);
		}

		size_t first = recurses ? first_with(&shapes, &key, i) : i;

		group->like = first == i ? NULL : &groups->items[first];
	}
}

static size_t group_number(struct map *seen, struct key *key, const struct task *task,
			   uint64_t traits, size_t next)
{
	key->count = 0;
	vector_push(key, (uintptr_t)task->id.kind);
	vector_push(key, traits);
	vector_push(key, place_of(&task->trace->created_by));
	key_add_frames(key, task->trace, 0, task->trace->frames.count);
	return first_with(seen, key, next);
}

struct stack_groups stack_groups_make(const struct look *look, const struct task_set *tasks)
{
	SCOPED(map_free) struct map seen = { 0 };
	SCOPED(map_free) struct map by_trace = { 0 }; /* spares comparing a shared one's frames */
	SCOPED(vector_drop) struct key key = { 0 };
	struct stack_groups groups = { 0 };

	vector_each(each, tasks) {
		const struct task *task = *each;
		uint64_t traits = task->trace->end | task->state << 8 | task->wait.kind << 16 |
				  task_has_crashed(look, task) << 24;
		uint64_t same[] = { (uintptr_t)task->trace, (uintptr_t)task->id.kind, traits };
		bool added;
		size_t *known = map_obtain(&by_trace, same, sizeof(same), sizeof(*known), &added);

		if (added)
			*known = group_number(&seen, &key, task, traits, groups.count);

		size_t number = *known;
		struct stack_group *group =
			number < groups.count ? &groups.items[number] : vector_append(&groups);

		vector_push(&group->tasks, task);
	}
	if (groups.count > 0)
		qsort_r(groups.items, groups.count, sizeof(*groups.items), compare_groups,
			(void *)look);
	find_likenesses(&groups);
	return groups;
}

void stack_groups_free(struct stack_groups *groups)
{
	vector_each(group, groups) {
		vector_free(&group->tasks);
		vector_free(&group->folds);
	}
	vector_free(groups);
}
