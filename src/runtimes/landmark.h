/* Landmarks: functions of well-known libraries that tell what a stack is doing. */
#pragma once

#include "frames/trace.h"
#include "frames/wait.h"

enum landmark_role {
	LANDMARK_WAIT,         /* waits in the way that `kind` names */
	LANDMARK_GUARD,        /* waits while another thread initialises a static of its caller */
	LANDMARK_PRIVATE_LOCK, /* takes a lock of that `kind` which records no owner */
	LANDMARK_PARK,         /* a runtime's way to put a thread with no work to sleep */
	LANDMARK_GATEWAY,      /* makes whichever system call it is told to */
	LANDMARK_LOOP,         /* an event loop, which both polls and runs callbacks */
	LANDMARK_DISPATCH,     /* the part of a loop that only runs callbacks */
	LANDMARK_ERRAND, /* polls, but for an answer that its work needs and not for new work */
	/* Calls that wait. The outermost under the program's own code decides, and gives `what`. */
	LANDMARK_RESULT, /* for what its work needs: a future, a permit, room in a queue */
	LANDMARK_LATCH, /* the same, unless it is timed or keeps a server's main function waiting */
	LANDMARK_WORK,  /* for work: a queue's get, or a pool's own plumbing */
	LANDMARK_NAME,  /* only names the wait */
	/* What a whole stack is in the middle of. The innermost decides, and `what` says it. */
	LANDMARK_JOB,     /* runs one job of a pool */
	LANDMARK_EXIT,    /* ends the process */
	LANDMARK_LINGER,  /* the same, but first waits for the other threads to end */
	LANDMARK_POOL,    /* a loop of its own, whose waits are idle though a job runs it */
	LANDMARK_SECTION, /* takes the C library's lock that `what` names */
	LANDMARK_REQUEST, /* by which a program asks its runtime to wait */
	LANDMARK_RAISE,
	LANDMARK_ABORT,
	LANDMARK_ASSERT,
	LANDMARK_TERMINATE, /* the C++ runtime ends the program */
};

struct landmark {
	/* A glob. A native name is matched less its leading underscores and glibc's prefixes. */
	const char *pattern;
	enum landmark_role role;
	enum wait_kind kind;
	const char *library; /* of a loop */
	const char *prefix;  /* of the names of a loop's own functions */
	const char *purpose; /* of an errand; may be NULL */
	const char *what;    /* may be NULL */
	const char
		*file; /* how its file's path ends, where the name alone is too common; or NULL */
	bool polls_again; /* of an errand: its timeout only starts another poll */
	bool runs_jobs;   /* of WORK: it calls the jobs itself, so own code under it is in one */
	bool is_forked;   /* a child process starts here, and inherited the callers */
};

/* Values of a wait's `amid`. */
#define AMID_JOB "in the middle of a pool's job"
#define AMID_REQUEST "in the middle of a request"
#define AMID_EXIT "while the process exits"

/* clang-format off */
#define WAITS(name, wait_kind) { .pattern = (name), .role = LANDMARK_WAIT, .kind = (wait_kind) }
#define LOCKS(name, wait_kind) \
	{ .pattern = (name), .role = LANDMARK_PRIVATE_LOCK, .kind = (wait_kind) }
#define LOOP(name, owner, own_prefix) \
	{ .pattern = (name), .role = LANDMARK_LOOP, .library = (owner), .prefix = (own_prefix) }
#define DISPATCH(name, owner) { .pattern = (name), .role = LANDMARK_DISPATCH, .library = (owner) }
#define ERRAND(name, words) { .pattern = (name), .role = LANDMARK_ERRAND, .purpose = (words) }
#define PARK(name) { .pattern = (name), .role = LANDMARK_PARK, .kind = WAIT_FUTEX }
#define SAYS(name, its_role, words) { .pattern = (name), .role = (its_role), .what = (words) }
#define RESULT(name, words) SAYS(name, LANDMARK_RESULT, words)
#define LATCH(name, words) SAYS(name, LANDMARK_LATCH, words)
#define WORK(name, words) SAYS(name, LANDMARK_WORK, words)
#define CALLED(name, words) SAYS(name, LANDMARK_NAME, words)
#define JOB(name) SAYS(name, LANDMARK_JOB, AMID_JOB)
#define EXITS(name) SAYS(name, LANDMARK_EXIT, AMID_EXIT)
#define PLAIN(name, its_role) { .pattern = (name), .role = (its_role) }
/* clang-format on */

/* By a function's name alone, mangled or not. NULL if it is none, or if name is NULL. */
const struct landmark *landmark_named(const struct language *language, const char *name);

enum libc_flavour { LIBC_NONE, LIBC_GLIBC, LIBC_MUSL };

/* The landmarks of the locations met so far. A zeroed struct knows none yet. */
struct landmarks {
	struct map frames;
};

void landmarks_release(struct landmarks *landmarks);

/*
 * The innermost landmark among the frame's names. A nameless frame is looked up in its module's own
 * symbol tables, so that the answer holds at every symbol level and needs no debug file. With
 * NULL for landmarks, only the frame's names are tried.
 */
const struct landmark *landmark_at(struct landmarks *landmarks, const struct frame *frame);

/* The same for each call of a frame in turn. location is a link of its chain, or NULL. */
const struct landmark *landmark_of_call(struct landmarks *landmarks, const struct frame *frame,
					const struct location *location);

/* Which C library the module is. A static program is none, though it holds one. */
enum libc_flavour libc_flavour(const struct module *module);
