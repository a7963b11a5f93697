/* The task and frame that a command is about: the shell's selection, or that of its flags. */
#pragma once

#include "analysis/values/focus.h"
#include "cli/session.h"
#include "output/json.h"

#define THREAD_FLAG                                                              \
	{                                                                        \
		"thread", 0, FLAG_THREAD, "TID|NAME",                            \
			"the thread; by default the selected or first one", NULL \
	}
#define THREAD_FILTER_FLAG                                                        \
	{                                                                         \
		"thread", 0, FLAG_THREAD, "TID|NAME",                             \
			"only this thread; NAME may be a glob (repeatable)", NULL \
	}
#define TASK_FLAG                                                                       \
	{                                                                               \
		"task", 0, FLAG_TEXT, "ID|NAME", "the task, in place of a thread", NULL \
	}
#define NO_TASKS_FLAG                                                                \
	{                                                                            \
		.name = "no-tasks",                                                  \
		.help = "leave out tasks, such as goroutines, and show only threads" \
	}
#define FRAME_FLAG                                                                  \
	{                                                                           \
		"frame", 0, FLAG_FUNCTION, "N|FUNCTION",                            \
			"the frame; by default the selected or innermost one", NULL \
	}

/* Just --thread, --task and --frame. */
extern const struct flag selection_flags[];

/* Made when first needed. The session must have a target. */
struct catalog *session_catalog(struct session *session);

/*
 * Makes session->look one that variables can be read from, taking it anew only if it isn't, or if
 * it lacks the thread that selector means. Gives that thread's index; the selected one's for NULL.
 */
struct error *selection_find_thread(struct session *session, const struct arguments *args,
				    const char *selector, size_t *index);

/* The same for a task that is no thread, of which only the frames are known. */
struct error *selection_find_task(struct session *session, const struct arguments *args,
				  const char *selector, size_t *index);

/* One or the other, as --task and --thread say. */
struct error *selection_find(struct session *session, const struct arguments *args, size_t *index);

/* Says that no task is what selector means. */
struct error *selection_no_task_error(const char *selector);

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
