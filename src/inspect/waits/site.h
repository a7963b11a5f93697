/* What a sleeping thread's stack says of its wait, whatever the system call's arguments are. */
#pragma once

#include "runtimes/landmark.h"

struct wait_site {
	/* The innermost landmark among the frames that lead straight to the call; or NULL. */
	const struct landmark *function;
	enum libc_flavour libc; /* of the module that made the call */
	bool is_gateway;        /* the call went through syscall(), so libc had no part in it */
	/* The innermost event loop, and whether a poll here is not that loop's own. */
	const struct landmark *loop;
	bool is_callback;
	const struct landmark *errand;  /* the innermost, or NULL */
	const struct landmark *call;    /* that says what the wait is for, or NULL */
	const struct landmark *context; /* the job or exit that the stack is in, or NULL */
	const char *libc_lock;          /* that the call into the C library takes, or NULL */
	bool is_producer; /* the function that waits is named for adding to something */
	bool is_main;     /* the stack is that of the program's main function */
};

/* Equal for stacks of the same code. */
uint64_t wait_site_key(const struct trace *trace);

struct wait_site wait_site_read(struct landmarks *landmarks, const struct trace *trace);
