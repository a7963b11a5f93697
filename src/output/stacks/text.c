/* A look's stacks as text: the headings of threads and of groups. */
#include "base/duration.h"
#include "output/stacks/frames_text.h"
#include "output/stacks/housekeeping.h"
#include "output/wait.h"

#include <ctype.h>
#include <inttypes.h>

#define NAMES_SHOWN 3
#define IDS_SHOWN 4
#define WAITS_SHOWN 3

/* Each distinct text with the number of times that it was added, in order of first appearance. */
static void tally(struct map *counts, const char *text)
{
	if (text)
		++*(size_t *)map_obtain(counts, text, strlen(text), sizeof(size_t), NULL);
}

static void print_wait(struct sink *sink, const char *words, bool idle)
{
	if (sink->is_terminal && sink->column + sink_text_width(words) + 2 > sink->width) {
		sink_end_line(sink);
		sink_pad(sink, 2);
	} else if (sink->column > 0) {
		sink_pad(sink, 0);
	}
	sink_print(sink, idle ? STYLE_PLAIN : STYLE_WARNING, "%s", words);
}

static void print_state(struct sink *sink, const struct look *look, const struct task *task)
{
	if (task_has_crashed(look, task))
		sink_print(sink, STYLE_ALARM, " [SIG%s]",
			   sigabbrev_np(look->info.signal.number) ?: "NAL");
	else if (task->state != TASK_UNKNOWN)
		sink_print(sink, STYLE_PLAIN, " [%s]", task_state_names[task->state]);
}

static void print_task_heading(struct sink *sink, const struct look *look, const struct task *task)
{
	const char *noun = task->id.kind->noun;
	SCOPED(memory_drop) char *wait = wait_describe(&task->wait);

	sink_print(sink, STYLE_HEADING, "%c%s %" PRIu64, toupper(noun[0]), noun + 1,
		   task->id.number);
	if (task->name)
		sink_print(sink, STYLE_HEADING, " \"%s\"", task->name);
	print_state(sink, look, task);
	if (!task->thread && task->carrier)
		sink_print(sink, STYLE_DIM, " [on thread %d]", task->carrier);
	if (wait)
		print_wait(sink, wait, task->wait.idle);
	if (task->thread && task->thread->disturbed)
		sink_print(sink, STYLE_WARNING, " [disturbed by the stop]");
	sink_end_line(sink);
}

static void print_members(struct sink *sink, const struct stack_group *group)
{
	SCOPED(map_free) struct map names = { 0 };
	size_t shown = 0;

	sink_print(sink, STYLE_HEADING, "%zu %s", group->tasks.count,
		   group->tasks.items[0]->id.kind->plural);
	vector_each(task, &group->tasks)
		tally(&names, (*task)->name);
	map_each(size_t, count, &names) {
		if (shown == NAMES_SHOWN && map_count(&names) > NAMES_SHOWN + 1) {
			sink_print(sink, STYLE_PLAIN, " and %zu more names",
				   map_count(&names) - shown);
			break;
		}
		sink_print(sink, STYLE_HEADING, "%s \"%s\"", shown++ ? "," : "",
			   (const char *)map_key(count, NULL));
	}
	for (size_t i = 0; i < MIN(group->tasks.count, IDS_SHOWN); i++)
		sink_print(sink, STYLE_DIM, "%s%" PRIu64, i ? " " : " (",
			   group->tasks.items[i]->id.number);
	sink_print(sink, STYLE_DIM, group->tasks.count > IDS_SHOWN ? " ...)" : ")");
}

/* Those of a group that wait for the same thing. */
struct waiters {
	const struct task *first;
	size_t count;
};

static void count_waiters(struct map *waits, const struct task *task)
{
	const struct wait *wait = &task->wait;
	/* A thread's words tell more than its object, such as each one's timeout. */
	SCOPED(memory_drop) char *words = task->thread ? wait_describe(wait) : NULL;
	uint64_t key[] = { wait->address, (uintptr_t)wait->object, (uint64_t)wait->descriptor,
			   wait_owner(wait).number, wait->access };
	struct waiters *waiters =
		words ? map_obtain(waits, words, strlen(words), sizeof(*waiters), NULL)
		      : map_obtain(waits, key, sizeof(key), sizeof(*waiters), NULL);

	if (waiters->count++ == 0)
		waiters->first = task;
}

static void print_group_heading(struct sink *sink, const struct stacks_view *view,
				const struct stack_group *group)
{
	SCOPED(map_free) struct map waits = { 0 };
	const struct task *first = group->tasks.items[0];
	size_t shown = 0, left = group->tasks.count;

	print_members(sink, group);
	print_state(sink, view->look, first);
	vector_each(task, &group->tasks)
		if ((*task)->wait.kind != WAIT_NONE)
			count_waiters(&waits, *task);
	map_each(struct waiters, waiters, &waits) {
		SCOPED(memory_drop) char *words = wait_describe(&waiters->first->wait);

		if (shown++ == WAITS_SHOWN) {
			sink_print(sink, STYLE_DIM, "; and %zu more", left);
			break;
		}
		if (map_count(&waits) > 1) {
			sink_end_line(sink);
			sink_print(sink, STYLE_PLAIN, "  %zu x", waiters->count);
		}
		print_wait(sink, words, waiters->first->wait.idle);
		left -= waiters->count;
	}
	sink_end_line(sink);
}

static void print_likeness(struct sink *sink, const struct stack_group *group)
{
	struct task_id like = group->like->tasks.items[0]->id;
	const char *joint = "";

	sink_print(sink, STYLE_DIM, "  the stack of %s %" PRIu64 " above, but recursing ",
		   like.kind->noun, like.number);
	vector_each(fold, &group->folds)
		if (fold->rounds > 1) {
			sink_print(sink, STYLE_DIM, "%s%zu", joint, fold->rounds);
			joint = " and ";
		}
	sink_line(sink, STYLE_DIM, " times");
}

void stacks_print_group(struct frame_printer *printer, const struct stack_group *group)
{
	if (group->tasks.count == 1)
		print_task_heading(printer->sink, printer->view->look, group->tasks.items[0]);
	else
		print_group_heading(printer->sink, printer->view, group);
	if (group->like)
		print_likeness(printer->sink, group);
	else
		frame_printer_print(printer, group->tasks.items[0], &group->folds);
}

void stacks_print_tasks(struct sink *sink, const struct stacks_view *view,
			const struct task_set *tasks)
{
	SCOPED(frame_printer_release) struct frame_printer printer = { .sink = sink, .view = view };

	/* Tasks with one stack have variables of their own. */
	if (view->each || view->extras) {
		vector_each(task, tasks) {
			sink_end_line(sink);
			print_task_heading(sink, view->look, *task);
			frame_printer_print(&printer, *task, NULL);
		}
		return;
	}

	SCOPED(stack_groups_free)
	struct stack_groups groups = stack_groups_make(view->look, tasks);

	vector_each(group, &groups) {
		sink_end_line(sink);
		stacks_print_group(&printer, group);
	}
}

/* ", 12 fibres" for each kind of task that is no thread. */
static void print_task_counts(struct sink *sink, const struct look *look)
{
	SCOPED(map_free) struct map kinds = { 0 };

	vector_each(task, &look->tasks)
		if (!task->thread)
			++*(size_t *)map_obtain(&kinds, &task->id.kind, sizeof(task->id.kind),
						sizeof(size_t), NULL);
	map_each(size_t, count, &kinds) {
		const struct task_kind *const *kind = map_key(count, NULL);

		sink_print(sink, STYLE_PLAIN, ", %zu %s", *count,
			   *count == 1 ? (*kind)->noun : (*kind)->plural);
	}
}

/* One line on the target and its threads. */
static void print_heading(struct sink *sink, const struct look *look)
{
	uint64_t longest_pause = 0;
	size_t paused = 0;

	vector_each(thread, &look->threads) {
		paused += thread->snapshot.paused_ns > 0;
		longest_pause = MAX(longest_pause, thread->snapshot.paused_ns);
	}
	sink_print(sink, STYLE_HEADING, "%s %d \"%s\"",
		   look->info.kind == TARGET_PROCESS ? "Process" : "Core of process",
		   look->info.pid, look->info.name);
	sink_print(sink, STYLE_PLAIN, ": %zu thread%s", look->threads.count,
		   plural(look->threads.count));
	if (paused)
		sink_print(sink, STYLE_PLAIN, ", %zu paused for up to %s", paused,
			   duration_format(longest_pause).text);
	print_task_counts(sink, look);
	sink_end_line(sink);
}

void stacks_print_text(struct sink *sink, const struct stacks_view *view)
{
	SCOPED(vector_drop) struct task_set shown = stacks_view_tasks(view);
	SCOPED(vector_drop) struct task_set aside = { 0 };

	if (!view->each && !view->extras && !view->chosen)
		housekeeping_set_aside(view->look, &shown, &aside);
	print_heading(sink, view->look);
	stacks_print_tasks(sink, view, &shown);
	housekeeping_print(sink, view->look, &aside);
}
