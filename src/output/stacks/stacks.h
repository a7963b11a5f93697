/* A look's threads and stacks, as text and as JSON. */
#pragma once

#include "inspect/look.h"
#include "output/json.h"

/* More to show under each source-level frame. depth counts along the frame's inline chain. */
struct frame_extras {
	void (*text)(void *context, struct sink *sink, const struct task *task, size_t frame,
		     size_t depth);
	void (*json)(void *context, json_t *object, const struct task *task, size_t frame,
		     size_t depth);
	void *context;
};

struct stacks_view {
	const struct look *look;
	const struct task_set *chosen;     /* the threads and tasks to show; NULL for all */
	bool each;                         /* no grouping and no folding */
	struct module_store *sources;      /* to show source lines; else NULL */
	const struct frame_extras *extras; /* may be NULL */
};

/* What the view shows. The caller frees the vector. */
struct task_set stacks_view_tasks(const struct stacks_view *view);

/* One line on the target and its threads, then the stacks. */
void stacks_print_text(struct sink *sink, const struct stacks_view *view);

/* The stacks of some of the look's tasks, each after an empty line. */
void stacks_print_tasks(struct sink *sink, const struct stacks_view *view,
			const struct task_set *tasks);

/* One source-level frame's line. location is a link of the frame's chain, or NULL. */
void stacks_print_frame(struct sink *sink, size_t number, const struct frame *frame,
			const struct location *location);

/* A sonde.stacks/1 document. */
void stacks_print_json(struct sink *sink, const struct stacks_view *view,
		       const struct warnings *warnings);

/* How any document on a look starts. */
json_t *stacks_head_json(const char *format, const struct look *look);

/* Writes the threads' entries, each with its pid and frames, with commas between. */
void stacks_print_thread_entries(struct sink *sink, const struct stacks_view *view);

/*
 * Follows the last thread's entry: closes that array, and writes "tasks" and "task_stacks", the
 * second of which it leaves open. Any threads among the tasks are passed over.
 */
void stacks_print_task_arrays(struct sink *sink, const struct stacks_view *view,
			      const struct task_set *tasks);

/* A line per thread under one header. With several looks, each line starts with its pid. */
void threads_print_text(struct sink *sink, const struct look_list *looks);

/* A sonde.threads/1 document. */
void threads_print_json(struct sink *sink, const struct stacks_view *view,
			const struct warnings *warnings);
