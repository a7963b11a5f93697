/* Landmarks: functions of well-known libraries that tell what a stack is doing. */
#pragma once

#include "frames/trace.h"
#include "frames/wait.h"

enum landmark_role {
	LANDMARK_WAIT,         /* waits in the way that `kind` names */
	LANDMARK_PRIVATE_LOCK, /* takes a lock of that `kind` which records no owner */
	LANDMARK_PARK,         /* a runtime's way to put a thread with no work to sleep */
	LANDMARK_GATEWAY,      /* makes whichever system call it is told to */
	LANDMARK_LOOP,         /* an event loop, which both polls and runs callbacks */
	LANDMARK_DISPATCH,     /* the part of a loop that only runs callbacks */
	LANDMARK_ERRAND,  /* polls, but for an answer that its work needs and not for new work */
	LANDMARK_REQUEST, /* by which a program asks its runtime to wait */
	LANDMARK_RAISE,
	LANDMARK_ABORT,
	LANDMARK_ASSERT,
	LANDMARK_TERMINATE, /* the C++ runtime's last act */
};

struct landmark {
	/* A glob. A native name is matched less its leading underscores and glibc's prefixes. */
	const char *pattern;
	enum landmark_role role;
	enum wait_kind kind;
	const char *library; /* of a loop */
	const char *prefix;  /* of the names of a loop's own functions */
	const char *purpose; /* of an errand; may be NULL */
};

/* clang-format off */
#define WAITS(name, wait_kind) { .pattern = (name), .role = LANDMARK_WAIT, .kind = (wait_kind) }
#define LOCKS(name, wait_kind) \
	{ .pattern = (name), .role = LANDMARK_PRIVATE_LOCK, .kind = (wait_kind) }
#define LOOP(name, owner, own_prefix) \
	{ .pattern = (name), .role = LANDMARK_LOOP, .library = (owner), .prefix = (own_prefix) }
#define DISPATCH(name, owner) { .pattern = (name), .role = LANDMARK_DISPATCH, .library = (owner) }
#define ERRAND(name, words) { .pattern = (name), .role = LANDMARK_ERRAND, .purpose = (words) }
#define PARK(name) { .pattern = (name), .role = LANDMARK_PARK, .kind = WAIT_FUTEX }
#define PLAIN(name, its_role) { .pattern = (name), .role = (its_role) }
/* clang-format on */

/* By a function's name, mangled or not. NULL if it is none, or if name is NULL. */
const struct landmark *landmark_named(const struct language *language, const char *name);

enum libc_flavour { LIBC_NONE, LIBC_GLIBC, LIBC_MUSL };

/* Where the landmarks lie in each module. A zeroed struct knows none yet. */
struct landmarks {
	struct map modules, frames;
};

void landmarks_release(struct landmarks *landmarks);

/*
 * The innermost landmark among the frame's names. A nameless frame is looked up in its module's own
 * symbol tables, so that the answer holds at every symbol level and needs no debug file. With
 * NULL for landmarks, only the frame's names are tried.
 */
const struct landmark *landmark_at(struct landmarks *landmarks, const struct frame *frame);

/* Which C library the module is. A static program is none, though it holds one. */
enum libc_flavour libc_flavour(const struct module *module);

/* The last part of the module's path; "" for NULL. */
const char *module_file_name(const struct module *module);
