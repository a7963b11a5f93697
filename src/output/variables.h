/* The variables of a runtime's frame, as text and in the JSON of readings. */
#pragma once

#include "output/json.h"
#include "runtimes/variable.h"

void variables_print(struct sink *sink, const struct script_variables *variables,
		     bool only_arguments, size_t indent);

json_t *variables_json(const struct script_variables *variables, bool only_arguments);
