/* Reading a saved sonde.stacks/1 document back, and naming its frames. */
#pragma once

#include "analysis/waits/decode.h"
#include "base/error.h"

#include <jansson.h>

/* What stacks_print_json was given. */
struct saved_stacks {
	struct look *look;
	struct wait *waits; /* one per thread */
};

struct stacks_reading {
	struct module_store *modules;
	enum symbol_level symbols;
	struct warnings *warnings; /* gets those that were saved and still hold */
};

/*
 * Finds each module by its path and build id, and names the frames in it. A name that was saved is
 * kept where no better one can be had. out is zeroed, and is to be released whatever the result.
 */
struct error *stacks_read(const json_t *document, const struct stacks_reading *reading,
			  struct saved_stacks *out);

void saved_stacks_release(struct saved_stacks *saved);
