/* Reading a saved sonde.stacks/1 document back, and naming its frames. */
#pragma once

#include "inspect/look.h"
#include "base/error.h"

#include <jansson.h>

struct stacks_reading {
	struct module_store *modules;
	enum symbol_level symbols;
	struct warnings *warnings; /* gets those that were saved and still hold */
};

/*
 * Finds each module by its path and build id, and names the frames in it. A name that was saved is
 * kept where no better one can be had. The caller frees *out, whatever the result.
 */
struct error *stacks_read(const json_t *document, const struct stacks_reading *reading,
			  struct look **out);
