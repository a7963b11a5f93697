/* A variable of a runtime's frame, as that runtime reads it: it has no debug information. */
#pragma once

#include "base/vector.h"

#include <jansson.h>
#include <stdbool.h>

struct script_variable {
	const char *name;
	const char *type; /* NULL if unknown */
	char *text;       /* owned: as its language would write it; NULL if it can't be read */
	json_t *value;    /* owned: of a number, a truth value or a string; else NULL */
	uint64_t address;
	bool is_argument;
	bool is_cut; /* value is only the start of a string */
};

struct script_variables {
	struct script_variable *items;
	size_t count, capacity;
};

static inline void script_variables_release(struct script_variables *variables)
{
	vector_each(variable, variables) {
		free(variable->text);
		json_decref(variable->value);
	}
	vector_free(variables);
}
