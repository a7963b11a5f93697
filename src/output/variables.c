/* Showing the variables of a runtime's frame. */
#include "output/variables.h"

#include "analysis/values/focus.h"

void variables_print(struct sink *sink, const struct script_variables *variables,
		     bool only_arguments, size_t indent)
{
	vector_each(variable, variables) {
		if (only_arguments && !variable->is_argument)
			continue;
		sink_print(sink, STYLE_PLAIN, "%*s", (int)indent, "");
		sink_print(sink, STYLE_SOURCE, "%s", variable->name);
		if (variable->text)
			sink_line(sink, STYLE_PLAIN, " = %s", variable->text);
		else
			sink_line(sink, STYLE_DIM, " = <%s>", absence_names[ABSENT_UNREADABLE]);
	}
}

json_t *variables_json(const struct script_variables *variables, bool only_arguments)
{
	SCOPED(memory_drop) char *missing = xasprintf("<%s>", absence_names[ABSENT_UNREADABLE]);
	json_t *array = json_array();

	vector_each(variable, variables) {
		if (only_arguments && !variable->is_argument)
			continue;

		json_t *node = json_pack("{s:o, s:o, s:O?, s:o, s:o, s:b, s:b}", "name",
					 json_text(variable->name), "type",
					 json_text(variable->type), "value", variable->value,
					 "text", json_text(variable->text ?: missing), "address",
					 json_address(variable->address), "argument",
					 variable->is_argument, "shadowed", false);

		if (!variable->text)
			json_object_set_new(node, "missing",
					    json_text(absence_names[ABSENT_UNREADABLE]));
		if (variable->is_cut)
			json_object_set_new(node, "truncated", json_true());
		json_array_append_new(array, node);
	}
	return array;
}
