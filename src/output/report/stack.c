/* Printing the shares of one call path as one stack, with only the details that all agree on. */
#include "output/report/stack.h"

#include "output/report/words.h"
#include "output/wait.h"

#include <inttypes.h>

#define PLACE_COLUMN 44
#define NAMES_SHOWN 3
#define OUTER_FRAMES_KEPT 3
#define CYCLE_LENGTH_MAX 8

struct frame_line {
	const struct profile_site *site;
	struct location location;
	bool guessed;
	size_t cycle_length, repeats; /* of a recursion that ends on this line */
};

struct frame_lines {
	struct frame_line *items;
	size_t count, capacity;
};

enum style activity_style(enum activity activity)
{
	static const enum style styles[ACTIVITY_COUNT] = {
		[ACTIVITY_ON_CPU] = STYLE_FUNCTION, [ACTIVITY_READY] = STYLE_WARNING,
		[ACTIVITY_IDLE] = STYLE_DIM,        [ACTIVITY_BLOCKED] = STYLE_ALARM,
		[ACTIVITY_ASLEEP] = STYLE_DIM,
	};

	return styles[activity];
}

static void print_threads(struct sink *sink, const struct ranked_stack *stack)
{
	SCOPED(map_free) struct map names = { 0 };
	const struct profile_thread *last = stack->shares->cost->thread;
	size_t count = 1, shown = 0;

	for (size_t i = 0; i < stack->share_count; i++) {
		count += stack->shares[i].cost->thread != last;
		last = stack->shares[i].cost->thread;
		map_intern(&names, last->name);
	}
	if (count == 1) {
		sink_print(sink, STYLE_PLAIN, "%s (%d)", last->name, last->tid);
		return;
	}
	sink_print(sink, STYLE_PLAIN, "%zu threads (", count);
	for (void *name = map_first(&names); name && shown < NAMES_SHOWN; name = map_next(name))
		sink_print(sink, STYLE_PLAIN, "%s%s", shown++ ? ", " : "",
			   (const char *)map_key(name, NULL));
	sink_print(sink, STYLE_PLAIN, "%s)", shown < map_count(&names) ? ", ..." : "");
}

static struct wait common_wait(const struct ranked_stack *stack)
{
	struct wait common = { 0 };

	for (size_t i = 0; i < stack->share_count; i++) {
		const struct wait *wait = stack->shares[i].cost->wait;

		if (!wait)
			continue;
		if (!common.kind)
			common = *wait;
		if (wait->kind != common.kind)
			return (struct wait){ 0 };
		if (wait->object != common.object)
			common.object = NULL;
		if (wait->address != common.address)
			common.address = 0;
		if (wait->owner_tid != common.owner_tid || wait->owner_pid != common.owner_pid)
			common.owner_pid = common.owner_tid = 0;
	}
	return common;
}

void ranked_stack_print_heading(struct sink *sink, const struct ranked_stack *stack)
{
	struct wait wait = common_wait(stack);
	/* Over time a lock has many owners, which the list of locks goes into. */
	SCOPED(memory_drop)
	char *words = wait.owner_pid ? wait_describe(&wait) : wait_describe_action(&wait);

	sink_print(sink, activity_style(stack->activity), "%s", activity_titles[stack->activity]);
	sink_print(sink, STYLE_PLAIN, "  ");
	print_threads(sink, stack);
	if (words)
		sink_print(sink, STYLE_PLAIN, ": %s", words);
	sink_end_line(sink);
}

/* The shares have the same functions, but may differ in their lines. */
static struct frame_lines merge_frames(const struct ranked_stack *ranked, bool *is_cut)
{
	struct frame_lines lines = { 0 };

	for (size_t i = 0; i < ranked->share_count; i++) {
		const struct profile_stack *stack = ranked->shares[i].cost->stack;
		size_t depth = 0;

		*is_cut |= stack && stack->is_cut;
		for (; stack; stack = stack->caller)
			for (const struct location *at = stack->site->location; at;
			     at = at->caller) {
				if (depth == lines.count)
					vector_push(&lines,
						    (struct frame_line){ .site = stack->site,
									 .location = *at });
				struct frame_line *line = &lines.items[depth++];

				line->guessed |= stack->site->guessed;
				if (at->file != line->location.file)
					line->location.file = NULL;
				if (at->line != line->location.line)
					line->location.line = 0;
			}
	}
	return lines;
}

static size_t count_repeats(const struct frame_lines *lines, size_t start, size_t length)
{
	size_t end = start + length;

	while (end < lines->count &&
	       lines->items[end].location.function ==
		       lines->items[end - length].location.function &&
	       lines->items[end].location.line == lines->items[end - length].location.line)
		end++;
	return (end - start) / length - 1;
}

static void fold_recursion(struct frame_lines *lines)
{
	size_t kept = 0;

	for (size_t at = 0; at < lines->count;) {
		size_t length = 1;

		while (length <= CYCLE_LENGTH_MAX && count_repeats(lines, at, length) < 2)
			length++;
		size_t repeats = length <= CYCLE_LENGTH_MAX ? count_repeats(lines, at, length) : 0;

		length = repeats ? length : 1;
		memmove(&lines->items[kept], &lines->items[at], length * sizeof(*lines->items));
		kept += length;
		lines->items[kept - 1].cycle_length = length;
		lines->items[kept - 1].repeats = repeats;
		at += length * (repeats + 1);
	}
	lines->count = kept;
}

static void print_frame(struct sink *sink, const struct frame_line *line, size_t indent)
{
	const struct location *at = &line->location;

	sink_pad(sink, indent);
	sink_print_within(sink, STYLE_FUNCTION, at->function, name_room(sink));
	if (line->guessed)
		sink_print(sink, STYLE_WARNING, " (guessed)");
	if (at->file || (!line->site->is_nameless && (line->site->module || line->site->is_kernel)))
		sink_pad(sink, MAX(indent + PLACE_COLUMN, sink->column + 2));
	if (at->file && at->line)
		sink_print(sink, STYLE_SOURCE, "%s:%" PRIu32, lbasename(at->file), at->line);
	else if (at->file)
		sink_print(sink, STYLE_SOURCE, "%s", lbasename(at->file));
	else if (!line->site->is_nameless && line->site->module)
		sink_print(sink, STYLE_DIM, "%s", module_file_name(line->site->module));
	else if (!line->site->is_nameless && line->site->is_kernel)
		sink_print(sink, STYLE_DIM, "kernel");
	sink_end_line(sink);
	if (line->repeats) {
		sink_pad(sink, indent);
		sink_line(sink, STYLE_DIM, "... the last %zu frame%s %zu more times",
			  line->cycle_length, plural(line->cycle_length), line->repeats);
	}
}

void ranked_stack_print_frames(struct sink *sink, const struct ranked_stack *stack, size_t indent,
			       size_t limit)
{
	bool is_cut = false;
	SCOPED(vector_drop) struct frame_lines lines = merge_frames(stack, &is_cut);

	fold_recursion(&lines);
	for (size_t i = 0; i < lines.count; i++) {
		if (lines.count - 1 > limit && i == limit - OUTER_FRAMES_KEPT) {
			sink_pad(sink, indent);
			sink_line(sink, STYLE_DIM, "... %zu more frames", lines.count - limit);
			i += lines.count - limit;
		}
		print_frame(sink, &lines.items[i], indent);
	}
	if (is_cut || lines.count == 0) {
		sink_pad(sink, indent);
		sink_line(sink, STYLE_DIM, "%s",
			  is_cut ? "... its callers are unknown" : NO_STACK_LABEL);
	}
}
