/* `ptype`: the definition of a type. */
#include "analysis/values/evaluate.h"
#include "cli/selection.h"
#include "output/readings.h"

static struct error *run(struct session *session, const struct arguments *args)
{
	SCOPED(selection_drop) struct selection selection = { 0 };
	struct error *err = selection_make(session, args, false, &selection);
	struct focus *focus = &selection.focus;
	const struct type *type;

	if (err)
		return err;
	err = evaluate_type(focus, selection_operand(&selection, args, NULL), &type);
	if (err)
		return err;
	if (arguments_has(args, "json"))
		selection_print_json(session, &selection, "sonde.ptype/1",
				     type_json(focus->catalog, type));
	else
		type_print(&session->out, focus->catalog, type);
	return NULL;
}

const struct command ptype_command = {
	.name = "ptype",
	.operands = "TYPE|EXPRESSION",
	.summary = "the definition of a type, or of an expression's type",
	.details = "Typedefs are resolved, and the struct, union or enum behind any pointers is "
		   "shown with its data members. --json adds their offsets and sizes.",
	.target = TAKES_TARGET,
	.min_operands = 1,
	.max_operands = UINT_MAX,
	.operand_types = { FLAG_FUNCTION },
	.shared = SHARED_ALL,
	.flags = (const struct flag[]){ THREAD_FLAG, FRAME_FLAG, { 0 } },
	.run = run,
};
