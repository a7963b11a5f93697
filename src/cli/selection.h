/* The thread and frame that a command is about: the shell's selection, or --thread and --frame. */
#pragma once

#include "analysis/values/focus.h"
#include "cli/session.h"
#include "output/json.h"

#define THREAD_FLAG                                                              \
	{                                                                        \
		"thread", 0, FLAG_THREAD, "TID|NAME",                            \
			"the thread; by default the selected or first one", NULL \
	}
#define FRAME_FLAG                                                                  \
	{                                                                           \
		"frame", 0, FLAG_FUNCTION, "N|FUNCTION",                            \
			"the frame; by default the selected or innermost one", NULL \
	}

/* Just those two. */
extern const struct flag selection_flags[];

/* Made when first needed. The session must have a target. */
struct catalog *session_catalog(struct session *session);

/*
 * Makes session->look one that variables can be read from, taking it anew only if it isn't, or if
 * it lacks the thread that selector means. Gives that thread's index; the selected one's for NULL.
 */
struct error *selection_find_thread(struct session *session, const struct arguments *args,
				    const char *selector, size_t *index);

/* False unless text is all digits. */
bool selection_parse_number(const char *text, size_t *number);

/* The frame that wanted gives by its number or its function. For NULL, only checks *number. */
struct error *selection_frame_number(const struct task *task, const char *wanted, size_t *number);

struct selection {
	struct focus focus;
	const struct task *task;
	size_t number; /* of the frame */
};

/* out is zeroed. A thread that has no frames will do unless needs_frame. */
struct error *selection_make(struct session *session, const struct arguments *args,
			     bool needs_frame, struct selection *out);

static inline void selection_drop(struct selection *selection)
{
	focus_release(&selection->focus);
}

/* Adds the format, the thread and frame if there is a selection, and the warnings, and prints it.
 */
void selection_print_json(struct session *session, const struct selection *selection,
			  const char *format, json_t *members);

/* The operands as one text, which lasts as long as the selection. Any leading "/LETTERS" go to
 * *format. */
const char *selection_operand(struct selection *selection, const struct arguments *args,
			      const char **format);

/* The address of a function that is given by name, or of an expression. */
struct error *selection_code_address(struct selection *selection, const char *text,
				     uint64_t *address);
