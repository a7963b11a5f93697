/* Shared by the readers of those interpreters that keep no marker on the machine stack. */
#pragma once

#include "runtimes/interpreted.h"
#include "targets/remote.h"

/* No name or path is longer, and no stack deeper. */
#define SCRIPT_TEXT_MAX 4096
#define SCRIPT_DEPTH_MAX 100000

/* The image that defines symbol, among those whose file names start with a prefix; or NULL. */
const struct image *script_find_image(struct target *t, const char *const *prefixes,
				      const char *symbol);

/* Whether the frame is in an image whose file name starts with a prefix. */
bool script_holds_frame(const struct frame *frame, const char *const *prefixes);

/* The caller frees the text. NULL if it is too long or unreadable, or holds a NUL. */
char *script_text(struct remote *memory, uint64_t address, uint64_t length);

void script_add_frame(struct interpreted_stack *stack, struct target *t, struct location location);

/* How one interpreter's frames are read. */
struct script_reader {
	const char *title;     /* "Perl" */
	const char *evaluator; /* the native function that runs a stretch of frames */
	/* Fills the empty stack, whose stretches need no markers. False if it is inconsistent. */
	bool (*read)(void *state);
};

/*
 * From a walker's finish: reads the stack, trying a few times, and merges it or warns. Each stretch
 * goes under one call of the evaluator; if they can't be paired, all go under the innermost.
 */
void script_finish(const struct script_reader *reader, void *state, struct interpreted_stack *stack,
		   struct walk *walk, const struct image *image);
