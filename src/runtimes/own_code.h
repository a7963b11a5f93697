/* Telling a program's own code from the libraries and runtimes under it. */
#pragma once

#include "frames/trace.h"

struct own_frame {
	const struct frame *frame;       /* NULL for an empty stack */
	const struct location *location; /* the link of its chain that is meant; may be NULL */
	bool is_own;                     /* false if it is only the nearest thing */
	/* Of a nameless frame: the nearest caller in its module that has a name, or NULL. */
	const char *named_caller;
};

/* The innermost frame of the program's own code, or the nearest. main_module may be NULL. */
struct own_frame own_code_top(const struct module *main_module, const struct trace *trace);

/* The same, among the frames from index first on. */
struct own_frame own_code_from(const struct module *main_module, const struct trace *trace,
			       size_t first);

/* The same, from one of the trace's calls outwards. */
struct own_frame own_code_around(const struct module *main_module, const struct trace *trace,
				 struct own_frame start);
