/* Finding the function that a user wants annotated, or the reason that it can't be. */
#pragma once

#include "profile/view.h"

struct annotation_request {
	const char *function;
	const char *module; /* a path or a file name; NULL for any */
	bool self_only;     /* leave out the time in callees */
	bool raw_jumps;
	bool one_event; /* only the view's, where a file has several */
};

/* One copy of a function: a symbol of a module, or a runtime's function, which has only lines. */
struct subject {
	struct module *module; /* NULL for a runtime's */
	struct symbol symbol;  /* of a runtime's, only the name */
	const char *file;      /* of a runtime's */
};

/* Of several that match, takes the costliest and warns of the others. */
struct error *subject_find(const struct view *view, const struct annotation_request *request,
			   struct subject *out);

/* The subject's innermost frame in stack, or NULL. Gives the link of its chain that is meant. */
const struct profile_site *subject_in_stack(const struct subject *subject,
					    const struct profile_stack *stack, bool self_only,
					    const struct location **location);

/* Whether an annotation has a column for each of the file's events. */
bool annotates_every_event(const struct view *view, const struct annotation_request *request);
