/* The report as folded stacks. */
#include "output/report/folded.h"

#include "output/report/report.h"
#include "output/report/words.h"

#include <inttypes.h>

struct folded_line {
	const char *thread; /* equal names compare by address */
	const struct path *path;
	uint64_t is_cut;
	uint64_t weight;
};

struct characters {
	char *items;
	size_t count, capacity;
};

static void append_name(struct characters *text, const char *name)
{
	if (text->count)
		vector_push(text, ';');
	for (; *name; name++)
		vector_push(text, *name == ';' || *name == '\n' || *name == '\r' ? '_' : *name);
}

void folded_print_stack(struct sink *sink, const char *thread, struct folded_names *names)
{
	SCOPED(vector_drop) struct characters text = { 0 };

	if (names->count == 0)
		vector_push(names, NO_STACK_LABEL);
	vector_push(names, thread);
	while (names->count)
		append_name(&text, names->items[--names->count]);
	vector_push(&text, '\0');
	sink_print(sink, STYLE_PLAIN, "%s", text.items);
}

static void print_line(struct sink *sink, const struct folded_line *line, uint64_t count)
{
	SCOPED(vector_drop) struct folded_names names = { 0 };

	for (const struct path *at = line->path; at; at = at->caller)
		vector_push(&names, at->function->name);
	if (line->is_cut)
		vector_push(&names, "[callers unknown]");
	folded_print_stack(sink, line->thread, &names);
	sink_line(sink, STYLE_PLAIN, " %" PRIu64, count);
}

void report_print_folded(struct sink *sink, struct view *view)
{
	SCOPED(map_free) struct map lines = { 0 };
	uint64_t unit = view->counts_events ? 1 : NS_PER_US;

	vector_each(share, &view->shares) {
		const struct profile_stack *stack = share->cost->stack;
		struct folded_line key = { share->cost->thread->name, path_of(&view->paths, stack),
					   stack && stack->is_cut, 0 };
		struct folded_line *line = map_obtain(
			&lines, &key, offsetof(struct folded_line, weight), sizeof(*line), NULL);

		key.weight = line->weight + share->weight;
		*line = key;
	}
	map_each(struct folded_line, line, &lines) {
		uint64_t count = (line->weight + unit / 2) / unit;

		if (count)
			print_line(sink, line, count);
	}
}
