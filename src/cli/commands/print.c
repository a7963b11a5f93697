/* `print`: the value of an expression. */
#include "analysis/values/evaluate.h"
#include "cli/selection.h"
#include "output/readings.h"

#define DEFAULT_ELEMENTS 200
#define DEFAULT_CHARACTERS 1024
#define DEFAULT_DEPTH 8

static struct error *run(struct session *session, const struct arguments *args)
{
	SCOPED(selection_drop) struct selection selection = { 0 };
	struct error *err = selection_make(session, args, false, &selection);
	struct focus *focus = &selection.focus;
	const char *format, *expression = selection_operand(&selection, args, &format);
	struct value value;

	if (err)
		return err;
	if (*format && (format[1] || !strchr(READING_FORMATS, *format)))
		return error_new(ERROR_USAGE, "/%s is not a format: use one letter of %s", format,
				 READING_FORMATS);
	err = evaluate(focus, expression, &value);
	if (err)
		return err;
	struct reading_limits limits = {
		.elements = arguments_count(args, "limit", DEFAULT_ELEMENTS) ?: UINT64_MAX,
		.characters = arguments_count(args, "limit", DEFAULT_CHARACTERS) ?: UINT64_MAX,
		.depth = MIN(arguments_count(args, "depth", DEFAULT_DEPTH) ?: DIE_DEPTH_MAX,
			     DIE_DEPTH_MAX),
		.is_for_text = !arguments_has(args, "json"),
		.characters_as_numbers = *format && *format != 's',
		.raw = arguments_has(args, "raw"),
	};
	struct reading *reading = value_reading(focus, value, &limits);

	if (reading->absence == ABSENT_UNREADABLE || reading->absence == ABSENT_STALE)
		return absence_error(reading->absence, reading->address);
	reading->name = expression;
	if (arguments_has(args, "json"))
		selection_print_json(session, &selection, "sonde.print/1",
				     reading_json(focus->catalog, reading, *format));
	else
		reading_print(&session->out, focus->catalog, reading, *format, 0);
	return NULL;
}

const struct command print_command = {
	.name = "print",
	.aliases = (const char *const[]){ "p", NULL },
	.operands = "[/FORMAT] EXPRESSION",
	.summary = "the value of a variable or a C expression",
	.details = "An expression has locals, globals, statics, thread-locals and $registers, C's "
		   "operators and casts, FUNCTION::STATIC, 'FILE'::STATIC, and FIRST@COUNT for an "
		   "array. It never writes to the target or runs code in it. FORMAT is x, z, d, u, "
		   "o, t, c, a or s, as in gdb.",
	.target = TAKES_TARGET,
	.min_operands = 1,
	.max_operands = UINT_MAX,
	.operand_types = { FLAG_FUNCTION },
	.shared = SHARED_ALL,
	.flags =
		(const struct flag[]){
			THREAD_FLAG,
			FRAME_FLAG,
			{ "limit", 0, FLAG_COUNT, "N",
			  "elements of an array (200) and bytes of a string (1024); 0 for all",
			  NULL },
			{ "depth", 0, FLAG_COUNT, "N",
			  "levels of nested structs and arrays (8); 0 for all", NULL },
			{ "raw", 0, FLAG_SWITCH, NULL, "a container's members, not its contents",
			  NULL },
			{ 0 },
		},
	.run = run,
};
