/*
 * A runtime: all that sonde knows of one language or family of libraries, as one table. Nothing
 * outside runtimes/ names any of them. Every member but the name may be left out.
 */
#pragma once

#include "arch/signal_frame.h"
#include "frames/task.h"
#include "frames/walker.h"
#include "runtimes/landmark.h"
#include "runtimes/variable.h"

/* What a call is to the program, from the least informative role to the most. */
enum frame_role {
	FRAME_UNCLAIMED, /* no runtime has anything to say of it */
	FRAME_PLUMBING,  /* machinery that any stack may have: stubs, and the way to sleep */
	FRAME_MACHINERY, /* the interpreter or virtual machine itself */
	FRAME_GLUE,      /* what it generates, and the native half of its library */
	FRAME_LIBRARY,   /* the language's own library */
	FRAME_OWN,
};

/* A function that starts to end the program. */
struct panic {
	const char *function; /* a glob */
	const char *words;
	const char *cause; /* as a crash's JSON spells it */
};

struct runtime {
	const char *name;                /* as a frame's walker */
	const struct language *language; /* of the frames that it names */
	const char *title;               /* "the JVM". With one, its machinery is folded away */

	/* These need only names, so they serve recordings too. A zeroed row ends each list. */

	/* Asked of the calls in its language, and of native ones. location may be NULL. */
	enum frame_role (*role)(const struct frame *frame, const struct location *location);
	/* Whether the stack is that of a thread which the runtime keeps for itself. */
	bool (*is_housekeeping)(const struct trace *trace);
	const struct landmark *landmarks;        /* among the functions of its language */
	const struct landmark *native_landmarks; /* among native ones */
	const char *const *library_prefixes;     /* of the native functions that are no program's */
	const struct panic *panics;
	const struct task_kind *const *task_kinds; /* all that list_tasks may give */

	/* The rest read a target. */

	bool reads_heap;          /* which a perf.data lacks */
	const char *unseen_tasks; /* "goroutines": what it runs, unless it listed some */
	const char
		*worker_name; /* how its threads' names start, where that alone shows it is there */
	/*
	 * The state for one target, or NULL if the runtime is not in it; it is asked again when the
	 * set of images changes. Every look pays for this, so a refusal must be quick.
	 */
	void *(*open)(struct target *t);
	void (*close)(void *state);
	/* A new look or tick starts: forget whatever the target may have changed. */
	void (*begin)(void *state);
	const struct walker *walker;
	/* Its own name for a thread, interned in the location pool's strings, or NULL. */
	const char *(*thread_name)(void *state, const struct thread_snapshot *thread);
	/* Adds its tasks, with their waits, to a list that starts with the threads. */
	void (*list_tasks)(void *state, struct task_list *tasks);
	/* Improves on a wait that holds what the system call told, if any. It needs no new walk. */
	void (*explain_wait)(void *state, const struct task *task, struct wait *wait);
	/* A number that changes when one of its tasks moves. 0 if the task has ended. */
	uint64_t (*progress)(void *state, const struct task *task);
	/* Sets is_unreachable in the tasks that it listed. All threads are stopped meanwhile. */
	void (*find_leaks)(void *state, struct task_list *tasks,
			   struct thread_snapshot *const *threads, size_t count);
	/* A fault that it made into a call of its own, and the index of the frame that faulted. */
	bool (*handled_fault)(void *state, const struct task *task, struct fault *fault,
			      size_t *frame);
	/* Of a frame in its language, by its index in the task's. False if they can't be read. */
	bool (*list_variables)(void *state, const struct task *task, size_t frame,
			       struct script_variables *out);
	/* What it said as it aborted, which the caller frees; or NULL. */
	char *(*fatal_message)(void *state);
};

/* In the order in which they are asked, ending with NULL. */
extern const struct runtime *const all_runtimes[];

/* NOLINTBEGIN(bugprone-macro-parentheses): a variable's name takes none */
#define runtimes_each(runtime) \
	for (const struct runtime *const *row_ = all_runtimes, *runtime; (runtime = *row_); row_++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* NULL for a native location, or for none. */
const struct runtime *runtime_of(const struct location *location);

/* NULL for "native", and for a language that this release doesn't know. */
const struct language *language_named(const char *name);

/* One that this release doesn't know is just a "task". */
const struct task_kind *task_kind_named(const char *name);

/* location is a link of the frame's chain, or NULL. `whose` may be NULL. */
enum frame_role frame_role(const struct frame *frame, const struct location *location,
			   const struct runtime **whose);

/* The runtime whose walker found the frame, or NULL. */
const struct runtime *runtime_of_walker(enum walker_id walker);
const char *walker_name(enum walker_id walker);

/* -1 if there is none. */
int walker_named(const char *name);
