/* A few lines for the threads that a JVM keeps for itself. */
#include "output/stacks/jvm_text.h"

#include "analysis/jvm_frames.h"
#include "output/own_frame.h"

#define PLACE_COLUMN 46

struct sleepers {
	const struct look_thread *first;
	size_t count;
};

size_t jvm_threads_set_aside(const struct stacks_view *view, size_t *threads, size_t count)
{
	SCOPED(memory_drop) size_t *aside = xcalloc(count, sizeof(*aside));
	const struct fatal_signal *signal = &view->look->info.signal;
	size_t kept = 0, moved = 0;

	for (size_t i = 0; i < count; i++) {
		const struct look_thread *thread = &view->look->threads.items[threads[i]];

		if (!thread->snapshot.disturbed && thread->snapshot.tid != signal->tid &&
		    jvm_thread_rests(&thread->trace, &view->waits[threads[i]]))
			aside[moved++] = threads[i];
		else
			threads[kept++] = threads[i];
	}
	memcpy(threads + kept, aside, moved * sizeof(*aside));
	/* Whoever picks out only such threads wants their stacks. */
	return kept && moved > 1 ? kept : count;
}

void jvm_threads_print(struct sink *sink, const struct stacks_view *view, const size_t *threads,
		       size_t count)
{
	SCOPED(map_free) struct map places = { 0 };

	if (count == 0)
		return;
	for (const size_t *index = threads; index < threads + count; index++) {
		const struct look_thread *thread = &view->look->threads.items[*index];
		SCOPED(memory_drop)
		char *place = own_frame_name(own_code_top(view->look, &thread->trace));
		struct sleepers *sleepers =
			map_obtain(&places, place, strlen(place), sizeof(*sleepers), NULL);

		if (sleepers->count++ == 0)
			sleepers->first = thread;
	}
	sink_end_line(sink);
	sink_print(sink, STYLE_HEADING, "%zu of the JVM's own threads sleep", count);
	sink_line(sink, STYLE_DIM, "; --each shows their stacks");
	map_each(struct sleepers, sleepers, &places) {
		sink_print(sink, STYLE_PLAIN, "  %d \"%s\"", sleepers->first->snapshot.tid,
			   look_thread_name(sleepers->first) ?: "");
		if (sleepers->count > 1)
			sink_print(sink, STYLE_PLAIN, " and %zu more", sleepers->count - 1);
		sink_pad(sink, MAX(PLACE_COLUMN, sink->column + 2));
		sink_print_within(sink, STYLE_FUNCTION, map_key(sleepers, NULL),
				  MAX(sink->width, sink->column + PLACE_COLUMN / 2) - sink->column);
		sink_end_line(sink);
	}
}
