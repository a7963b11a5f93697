/* CPython's code objects: the function, file and line of an instruction. */
#pragma once

#include "runtimes/python/layout.h"
#include "targets/remote.h"

extern const struct language python_language;

/* What has been read of the code objects. Any may be freed, so this lasts for one look. */
struct python_codes {
	const struct python_layout *layout;
	struct remote memory;
	struct map places;
};

/* What an interpreter frame is executing. It is a map's key, so it has no padding. */
struct python_position {
	uint64_t code, instruction;
	uint64_t copy_index; /* of the thread's own copy of the instructions, or 0 */
};

struct python_place {
	const struct location *location; /* NULL if that is no instruction of a code object */
	bool started;    /* Python's tracebacks leave out a call that is still being set up */
	bool trampoline; /* the runtime's own code, as under __init__: it never starts */
};

struct python_place python_codes_locate(struct python_codes *codes,
					struct python_position position);

void python_codes_forget(struct python_codes *codes);
