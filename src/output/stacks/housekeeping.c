/* A few lines for the threads that a runtime keeps for itself. */
#include "output/stacks/housekeeping.h"

#include "analysis/folding.h"
#include "analysis/groups.h"
#include "output/own_frame.h"

#define PLACE_COLUMN 46

struct sleepers {
	const struct task *first;
	size_t count;
};

void housekeeping_set_aside(const struct look *look, struct task_set *tasks, struct task_set *aside)
{
	SCOPED(vector_drop) struct task_set kept = { 0 };

	vector_each(each, tasks) {
		const struct task *task = *each;
		bool stands_out =
			task_has_crashed(look, task) || (task->thread && task->thread->disturbed);
		struct task_set *set = !stands_out && task_keeper(task) ? aside : &kept;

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

void housekeeping_print(struct sink *sink, const struct look *look, const struct task_set *aside)
{
	SCOPED(map_free) struct map places = { 0 };

	if (aside->count == 0)
		return;
	vector_each(task, aside) {
		SCOPED(memory_drop)
		char *place = own_frame_name(own_code_top(look->main_module, (*task)->trace));
		struct sleepers *sleepers =
			map_obtain(&places, place, strlen(place), sizeof(*sleepers), NULL);

		if (sleepers->count++ == 0)
			sleepers->first = *task;
	}
	sink_end_line(sink);
	sink_print(sink, STYLE_HEADING, "%zu of %s's own %s sleep", aside->count,
		   task_keeper(aside->items[0]), aside->items[0]->id.kind->plural);
	sink_line(sink, STYLE_DIM, "; --each shows their stacks");
	map_each(struct sleepers, sleepers, &places) {
		sink_print(sink, STYLE_PLAIN, "  %ju \"%s\"", (uintmax_t)sleepers->first->id.number,
			   sleepers->first->name ?: "");
		if (sleepers->count > 1)
			sink_print(sink, STYLE_PLAIN, " and %zu more", sleepers->count - 1);
		sink_pad(sink, MAX(PLACE_COLUMN, sink->column + 2));
		sink_print_within(sink, STYLE_FUNCTION, map_key(sleepers, NULL),
				  MAX(sink->width, sink->column + PLACE_COLUMN / 2) - sink->column);
		sink_end_line(sink);
	}
}
