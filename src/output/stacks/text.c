/* A look's stacks as text: the headings of threads and of groups. */
#include "base/duration.h"
#include "output/stacks/frames_text.h"
#include "output/stacks/jvm_text.h"
#include "output/wait.h"

#define NAMES_SHOWN 3
#define IDS_SHOWN 4
#define WAITS_SHOWN 3

static const struct look_thread *thread_at(const struct stacks_view *view, size_t index)
{
	return &view->look->threads.items[index];
}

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

static void print_state(struct sink *sink, const struct stacks_view *view, size_t index)
{
	const struct thread_snapshot *snapshot = &thread_at(view, index)->snapshot;
	const struct fatal_signal *signal = &view->look->info.signal;

	if (signal->number && signal->tid == snapshot->tid)
		sink_print(sink, STYLE_ALARM, " [SIG%s]", sigabbrev_np(signal->number) ?: "NAL");
	else if (snapshot->state != THREAD_UNKNOWN)
		sink_print(sink, STYLE_PLAIN, " [%s]", thread_state_names[snapshot->state]);
}

static void print_thread_heading(struct sink *sink, const struct stacks_view *view, size_t index)
{
	const struct look_thread *thread = thread_at(view, index);
	const char *name = look_thread_name(thread);
	SCOPED(memory_drop) char *wait = wait_describe(&view->waits[index]);

	sink_print(sink, STYLE_HEADING, "Thread %d", thread->snapshot.tid);
	if (name)
		sink_print(sink, STYLE_HEADING, " \"%s\"", name);
	print_state(sink, view, index);
	if (wait)
		print_wait(sink, wait, view->waits[index].idle);
	if (thread->snapshot.disturbed)
		sink_print(sink, STYLE_WARNING, " [disturbed by the stop]");
	sink_end_line(sink);
}

static void print_members(struct sink *sink, const struct stacks_view *view,
			  const struct stack_group *group)
{
	SCOPED(map_free) struct map names = { 0 };
	size_t shown = 0;

	sink_print(sink, STYLE_HEADING, "%zu threads", group->threads.count);
	vector_each(index, &group->threads)
		tally(&names, look_thread_name(thread_at(view, *index)));
	map_each(size_t, count, &names) {
		if (shown == NAMES_SHOWN && map_count(&names) > NAMES_SHOWN + 1) {
			sink_print(sink, STYLE_PLAIN, " and %zu more names",
				   map_count(&names) - shown);
			break;
		}
		sink_print(sink, STYLE_HEADING, "%s \"%s\"", shown++ ? "," : "",
			   (const char *)map_key(count, NULL));
	}
	for (size_t i = 0; i < MIN(group->threads.count, IDS_SHOWN); i++)
		sink_print(sink, STYLE_DIM, "%s%d", i ? " " : " (",
			   thread_at(view, group->threads.items[i])->snapshot.tid);
	sink_print(sink, STYLE_DIM, group->threads.count > IDS_SHOWN ? " ...)" : ")");
}

static void print_group_heading(struct sink *sink, const struct stacks_view *view,
				const struct stack_group *group)
{
	SCOPED(map_free) struct map waits = { 0 };
	size_t first = group->threads.items[0], shown = 0, left = group->threads.count;

	print_members(sink, view, group);
	print_state(sink, view, first);
	vector_each(index, &group->threads) {
		SCOPED(memory_drop) char *wait = wait_describe(&view->waits[*index]);

		tally(&waits, wait);
	}
	map_each(size_t, count, &waits) {
		if (shown++ == WAITS_SHOWN) {
			sink_print(sink, STYLE_DIM, "; and %zu more", left);
			break;
		}
		if (map_count(&waits) > 1) {
			sink_end_line(sink);
			sink_print(sink, STYLE_PLAIN, "  %zu x", *count);
		}
		print_wait(sink, map_key(count, NULL), view->waits[first].idle);
		left -= *count;
	}
	sink_end_line(sink);
}

static void print_likeness(struct sink *sink, const struct stacks_view *view,
			   const struct stack_group *group)
{
	const char *joint = "";

	sink_print(sink, STYLE_DIM, "  the stack of thread %d above, but recursing ",
		   thread_at(view, group->like->threads.items[0])->snapshot.tid);
	vector_each(fold, &group->folds)
		if (fold->rounds > 1) {
			sink_print(sink, STYLE_DIM, "%s%zu", joint, fold->rounds);
			joint = " and ";
		}
	sink_line(sink, STYLE_DIM, " times");
}

void stacks_print_threads(struct sink *sink, const struct stacks_view *view, const size_t *threads,
			  size_t count)
{
	SCOPED(frame_printer_release) struct frame_printer printer = { sink, view, { 0 } };

	/* Threads with one stack have variables of their own. */
	if (view->each || view->extras) {
		for (size_t i = 0; i < count; i++) {
			sink_end_line(sink);
			print_thread_heading(sink, view, threads[i]);
			frame_printer_print(&printer, thread_at(view, threads[i]), NULL);
		}
		return;
	}

	SCOPED(stack_groups_free)
	struct stack_groups groups = stack_groups_make(view->look, view->waits, threads, count);

	vector_each(group, &groups) {
		sink_end_line(sink);
		if (group->threads.count == 1)
			print_thread_heading(sink, view, group->threads.items[0]);
		else
			print_group_heading(sink, view, group);
		if (group->like)
			print_likeness(sink, view, group);
		else
			frame_printer_print(&printer, thread_at(view, group->threads.items[0]),
					    &group->folds);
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
	sink_end_line(sink);
}

void stacks_print_text(struct sink *sink, const struct stacks_view *view)
{
	size_t count = view->look->threads.count;
	SCOPED(memory_drop) size_t *all = xcalloc(count, sizeof(*all));

	for (size_t i = 0; i < count; i++)
		all[i] = i;

	size_t shown = view->each || view->extras ? count : jvm_threads_set_aside(view, all, count);

	print_heading(sink, view->look);
	stacks_print_threads(sink, view, all, shown);
	jvm_threads_print(sink, view, all + shown, count - shown);
}
