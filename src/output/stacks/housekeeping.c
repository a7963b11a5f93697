/* A few lines for the threads that a runtime keeps for itself. */
#include "output/stacks/housekeeping.h"

#include "analysis/folding.h"
#include "analysis/groups.h"
#include "output/own_frame.h"

#define PLACE_COLUMN 46

struct place_group {
	const struct task *first;
	size_t count;
};

/* Many tasks share one trace, which is then asked about once. */
static bool is_kept(struct map *known, const struct task *task)
{
	uint64_t key[] = { (uintptr_t)task->trace, task->wait.kind, task->wait.idle };
	bool added, *answer = map_obtain(known, key, sizeof(key), sizeof(*answer), &added);

	if (added)
		*answer = task_keeper(task);
	return *answer;
}

void housekeeping_set_aside(const struct look *look, struct task_set *tasks, struct task_set *aside)
{
	SCOPED(vector_drop) struct task_set kept = { 0 };
	SCOPED(map_free) struct map known = { 0 };

	vector_each(each, tasks) {
		const struct task *task = *each;
		bool stands_out =
			task_has_crashed(look, task) || (task->thread && task->thread->disturbed);
		struct task_set *set = !stands_out && is_kept(&known, task) ? aside : &kept;

		vector_push(set, task);
	}
	/* Whoever picks out only such threads wants their stacks. */
	if (!kept.count || aside->count <= 1) {
		aside->count = 0;
		return;
	}
	tasks->count = kept.count;
	memcpy(tasks->items, kept.items, kept.count * sizeof(*kept.items));
}

static void print_group(struct sink *sink, const struct place_group *group)
{
	const struct task *first = group->first;

	sink_print(sink, STYLE_PLAIN, "  %ju", (uintmax_t)first->id.number);
	if (first->name)
		sink_print(sink, STYLE_PLAIN, " \"%s\"", first->name);
	if (group->count > 1)
		sink_print(sink, STYLE_PLAIN, " and %zu more", group->count - 1);
	sink_pad(sink, MAX(PLACE_COLUMN, sink->column + 2));
	sink_print_within(sink, STYLE_FUNCTION, map_key(group, NULL),
			  MAX(sink->width, sink->column + PLACE_COLUMN / 2) - sink->column);
	sink_end_line(sink);
}

/* The tasks are all of one kind. */
static void print_kind(struct sink *sink, const struct look *look, const struct task_set *tasks)
{
	SCOPED(map_free) struct map places = { 0 };

	vector_each(task, tasks) {
		SCOPED(memory_drop)
		char *place = own_frame_name(own_code_top(look->main_module, (*task)->trace));
		struct place_group *group =
			map_obtain(&places, place, strlen(place), sizeof(*group), NULL);

		if (group->count++ == 0)
			group->first = *task;
	}
	sink_end_line(sink);
	sink_print(sink, STYLE_HEADING, "%zu of %s's own %s sleep%s", tasks->count,
		   task_keeper(tasks->items[0]), tasks->items[0]->id.kind->plural,
		   tasks->count == 1 ? "s" : "");
	sink_line(sink, STYLE_DIM, "; --each shows their stacks");
	map_each(struct place_group, group, &places)
		print_group(sink, group);
}

void housekeeping_print(struct sink *sink, const struct look *look, const struct task_set *aside)
{
	for (size_t start = 0, end; start < aside->count; start = end) {
		const struct task **first = aside->items + start;

		for (end = start;
		     end < aside->count && aside->items[end]->id.kind == (*first)->id.kind;)
			end++;
		print_kind(sink, look, &(struct task_set){ first, end - start, end - start });
	}
}
