/* Printing one stack's frames as text. Private to output/. */
#pragma once

#include "analysis/groups.h"
#include "output/stacks/stacks.h"

/* Renders each distinct frame once, however many stacks hold it. */
struct frame_printer {
	struct sink *sink;
	const struct stacks_view *view;
	struct map lines;
	struct frame_line *recent[256]; /* by pc, in front of the map */
};

void frame_printer_release(struct frame_printer *printer);

/* The kernel's frames, the task's, and why they end. folds is NULL to show every frame. */
void frame_printer_print(struct frame_printer *printer, const struct task *task,
			 const struct fold_list *folds);

/* A group's heading, and its stack. */
void stacks_print_group(struct frame_printer *printer, const struct stack_group *group);
