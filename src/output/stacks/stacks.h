/* A look's threads and stacks, as text and as JSON. */
#pragma once

#include "analysis/waits/decode.h"
#include "output/json.h"

/* More to show under each source-level frame. depth counts along the frame's inline chain. */
struct frame_extras {
	void (*text)(void *context, struct sink *sink, const struct look_thread *thread,
		     size_t frame, size_t depth);
	void (*json)(void *context, json_t *object, const struct look_thread *thread, size_t frame,
		     size_t depth);
	void *context;
};

struct stacks_view {
	const struct look *look;
	const struct wait *waits;          /* one per thread */
	bool each;                         /* no grouping and no folding */
	struct module_store *sources;      /* to show source lines; else NULL */
	const struct frame_extras *extras; /* may be NULL */
};

/* One line on the target and its threads, then the stacks. */
void stacks_print_text(struct sink *sink, const struct stacks_view *view);

/* The stacks of the threads at these indexes of the look, each after an empty line. */
void stacks_print_threads(struct sink *sink, const struct stacks_view *view, const size_t *threads,
			  size_t count);

/* One source-level frame's line. location is a link of the frame's chain, or NULL. */
void stacks_print_frame(struct sink *sink, size_t number, const struct frame *frame,
			const struct location *location);

/* A sonde.stacks/1 document. */
void stacks_print_json(struct sink *sink, const struct stacks_view *view,
		       const struct warnings *warnings);

/* Parts of that document, for others that hold them. */
json_t *stacks_target_json(const struct target_info *info);
json_t *stacks_frame_json(const struct frame *frame, const struct location *location);

/* Writes the threads' entries, each with its pid and frames, with commas between. */
void stacks_print_thread_entries(struct sink *sink, const struct stacks_view *view);

/* A line per thread, and a sonde.threads/1 document. */
void threads_print_text(struct sink *sink, const struct stacks_view *view);
void threads_print_json(struct sink *sink, const struct stacks_view *view,
			const struct warnings *warnings);
