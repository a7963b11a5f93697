/* The C++ exception that a thread is handling, as the Itanium ABI lays it out. */
#pragma once

#include "inspect/look.h"

/* The caller frees the strings. */
struct exception {
	char *type; /* demangled */
	char *what; /* NULL unless it is known for sure */
};

/* search_stack also tries the pointers on the stack, for where its TLS can't be found. */
bool exception_find(struct target *t, const struct thread_snapshot *thread, bool search_stack,
		    struct exception *out);
