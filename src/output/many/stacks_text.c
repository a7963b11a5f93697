/* The stacks of many processes as text, with those that are equal told once. */
#include "output/many/many.h"

#include "base/duration.h"
#include "output/command_line.h"
#include "output/stacks/frames_text.h"
#include "output/stacks/housekeeping.h"

#define PIDS_SHOWN 4
#define COMMAND_BYTES_MAX 72

/* The groups of several processes that have one stack. */
struct shared_stack {
	struct stack_group group;
	struct look_list looks;
	size_t order; /* of its first appearance */
};

struct key {
	uint64_t *items;
	size_t count, capacity;
};

/* Each process has its code at addresses of its own, so a frame goes by its place in its file. */
static void key_add_frame(struct key *key, const struct frame *frame)
{
	bool by_name = frame->named_by_runtime && frame->location;

	vector_push(key, by_name ? (uintptr_t)frame->location : (uintptr_t)frame->module);
	vector_push(key, (by_name         ? 0
			  : frame->module ? frame->offset
					  : frame->pc)
					 << 1 |
				 frame->guessed);
}

static void share_group(struct map *stacks, const struct look *look, struct stack_group *group)
{
	const struct task *first = group->tasks.items[0];
	SCOPED(vector_drop) struct key key = { 0 };
	bool added;

	vector_push(&key, (uintptr_t)first->id.kind);
	vector_push(&key, first->trace->end | first->state << 8 | first->wait.kind << 16);
	key_add_frame(&key, &first->trace->created_by);
	vector_each(frame, &first->trace->frames)
		key_add_frame(&key, frame);

	struct shared_stack *stack = map_obtain(stacks, key.items, key.count * sizeof(*key.items),
						sizeof(*stack), &added);

	if (added) {
		stack->order = map_count(stacks);
		vector_each(fold, &group->folds)
			vector_push(&stack->group.folds, *fold);
	}
	vector_each(task, &group->tasks)
		vector_push(&stack->group.tasks, *task);
	if (added || *vector_last(&stack->looks) != look)
		vector_push(&stack->looks, look);
}

/* Gives the number of a runtime's own threads that it set aside. */
static size_t share_stacks(struct map *stacks, const struct look *look)
{
	SCOPED(vector_drop)
	struct task_set tasks = stacks_view_tasks(&(struct stacks_view){ .look = look });
	SCOPED(vector_drop) struct task_set aside = { 0 };

	housekeeping_set_aside(look, &tasks, &aside);

	SCOPED(stack_groups_free) struct stack_groups groups = stack_groups_make(look, &tasks);

	vector_each(group, &groups)
		share_group(stacks, look, group);
	return aside.count;
}

static int compare_stacks(const void *left, const void *right)
{
	const struct shared_stack *a = left, *b = right;

	return COMPARE(a->looks.count, b->looks.count)
		       ?: COMPARE(a->group.tasks.count, b->group.tasks.count)
		       ?: COMPARE(b->group.tasks.items[0]->wait.idle ? 0 : 1,
				  a->group.tasks.items[0]->wait.idle ? 0 : 1)
		       ?: COMPARE(a->order, b->order);
}

static void print_processes(struct sink *sink, const struct look_list *looks)
{
	const char *first = look_command(looks->items[0]);
	SCOPED(memory_drop) char *command = command_line_shorten(first, COMMAND_BYTES_MAX);
	bool are_same = true;

	if (looks->count == 1) {
		sink_line(sink, STYLE_HEADING, "Process %d: %s", looks->items[0]->info.pid,
			  command);
		return;
	}
	vector_each(look, looks)
		are_same &= strcmp(look_command(*look), first) == 0;
	sink_print(sink, STYLE_HEADING, "%zu processes", looks->count);
	for (size_t i = 0; i < MIN(looks->count, PIDS_SHOWN); i++)
		sink_print(sink, STYLE_DIM, "%s%d", i ? " " : " (", looks->items[i]->info.pid);
	sink_print(sink, STYLE_DIM, looks->count > PIDS_SHOWN ? " ...)" : ")");
	sink_line(sink, STYLE_HEADING, "%s %s", are_same ? ":" : ", such as:", command);
}

static void print_heading(struct sink *sink, const struct look_list *looks, size_t stacks)
{
	size_t threads = 0, paused = 0;
	uint64_t longest_pause = 0;

	vector_each(look, looks)
		vector_each(thread, &(*look)->threads) {
			threads++;
			paused += thread->snapshot.paused_ns > 0;
			longest_pause = MAX(longest_pause, thread->snapshot.paused_ns);
		}
	sink_print(sink, STYLE_HEADING, "%zu process%s", looks->count, plural_es(looks->count));
	sink_print(sink, STYLE_PLAIN, ": %zu thread%s", threads, plural(threads));
	if (paused)
		sink_print(sink, STYLE_PLAIN, ", %zu paused for up to %s", paused,
			   duration_format(longest_pause).text);
	sink_line(sink, STYLE_PLAIN, ", %zu distinct stack%s", stacks, plural(stacks));
}

void stacks_print_across(struct sink *sink, const struct look_list *looks,
			 struct module_store *sources)
{
	SCOPED(map_free) struct map stacks = { 0 };
	SCOPED(vector_drop) VECTOR(struct shared_stack) sorted = { 0 };
	size_t aside = 0;

	vector_each(look, looks)
		aside += share_stacks(&stacks, *look);
	map_each(struct shared_stack, stack, &stacks)
		vector_push(&sorted, *stack);
	vector_sort(&sorted, compare_stacks);
	print_heading(sink, looks, sorted.count);
	vector_each(stack, &sorted) {
		struct stacks_view view = { .look = stack->looks.items[0], .sources = sources };
		SCOPED(frame_printer_release)
		struct frame_printer printer = { .sink = sink, .view = &view };

		sink_end_line(sink);
		print_processes(sink, &stack->looks);
		stacks_print_group(&printer, &stack->group);
		vector_free(&stack->group.tasks);
		vector_free(&stack->group.folds);
		vector_free(&stack->looks);
	}
	if (aside) {
		sink_end_line(sink);
		sink_line(
			sink, STYLE_DIM,
			"Not shown: %zu sleeping threads that runtimes keep for themselves; --each "
			"shows them.",
			aside);
	}
}
