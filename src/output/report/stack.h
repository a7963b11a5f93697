/* One ranked stack of the text report. */
#pragma once

#include "output/sink.h"
#include "profile/rankings.h"

/* Ends the line with the stack's activity, its threads and what it waits for. */
void ranked_stack_print_heading(struct sink *sink, const struct ranked_stack *stack);

/* A line for each frame, innermost first, with the middle left out past limit lines. */
void ranked_stack_print_frames(struct sink *sink, const struct ranked_stack *stack, size_t indent,
			       size_t limit);

/* The columns that a function's name may take on a terminal, from here on. */
static inline size_t name_room(const struct sink *sink)
{
	return MAX(sink->width, sink->column + 80) - sink->column - 20;
}

enum style activity_style(enum activity activity);
