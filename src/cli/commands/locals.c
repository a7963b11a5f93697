/* `locals`, and the variables under each frame of `stacks --locals`. */
#include "cli/commands/locals.h"

#include "cli/selection.h"
#include "output/readings.h"
#include "output/variables.h"

#define UNDER_FRAME_INDENT 8

/* `print` shows more of any one of them. */
static const struct reading_limits frame_limits = { .elements = 200,
						    .characters = 200,
						    .depth = 6 };
static const struct reading_limits stack_limits = { .elements = 20, .characters = 200, .depth = 3 };

static bool read_frame(struct focus *focus, struct reading_limits limits, bool for_text,
		       struct reading **out)
{
	limits.is_for_text = for_text;
	return frame_readings(focus, &limits, out);
}

static struct focus focus_in_stack(struct session *session, const struct task *task, size_t frame,
				   size_t depth)
{
	return focus_on(session->target, session_catalog(session),
			(struct frame_place){ task, frame, depth });
}

static bool read_script_frame(const struct session *session, const struct task *task, size_t frame,
			      struct script_variables *out)
{
	return session->inspector &&
	       runtimes_list_variables(session->inspector->runtimes, task, frame, out);
}

static void print_under_frame(void *session, struct sink *sink, const struct task *task,
			      size_t frame, size_t depth)
{
	SCOPED(focus_release) struct focus focus = focus_in_stack(session, task, frame, depth);
	SCOPED(script_variables_release) struct script_variables variables = { 0 };
	struct reading *list;

	if (read_script_frame(session, task, frame, &variables))
		variables_print(sink, &variables, false, UNDER_FRAME_INDENT);
	else if (read_frame(&focus, stack_limits, true, &list))
		readings_print(sink, focus.catalog, list, UNDER_FRAME_INDENT);
}

static void add_to_frame(void *session, json_t *object, const struct task *task, size_t frame,
			 size_t depth)
{
	SCOPED(focus_release) struct focus focus = focus_in_stack(session, task, frame, depth);
	SCOPED(script_variables_release) struct script_variables variables = { 0 };
	struct reading *list;
	json_t *locals = json_null();

	if (read_script_frame(session, task, frame, &variables))
		locals = variables_json(&variables, false);
	else if (read_frame(&focus, stack_limits, false, &list))
		locals = readings_json(focus.catalog, list);
	json_object_set_new(object, "locals", locals);
}

struct frame_extras locals_extras(struct session *session)
{
	return (struct frame_extras){ print_under_frame, add_to_frame, session };
}

static struct error *explain_no_variables(const struct selection *selection)
{
	const struct frame *frame = frame_place_frame(&selection->focus.place);

	if (frame->named_by_runtime)
		return error_new(ERROR_UNSUPPORTED,
				 "frame %zu is a language runtime's, whose variables can't be read",
				 selection->number);
	return error_new(ERROR_NOT_FOUND,
			 "frame %zu (%s) has no debug information: select another frame, "
			 "or build with -g",
			 selection->number, frame_function(frame) ?: "??");
}

static void print_json(struct session *session, struct selection *selection, json_t *locals)
{
	const struct location *location = frame_place_location(&selection->focus.place);

	selection_print_json(session, selection, "sonde.locals/1",
			     json_pack("{so so}", "function",
				       json_text(location ? location->function : NULL), "locals",
				       locals));
}

static struct error *run(struct session *session, const struct arguments *args)
{
	SCOPED(selection_drop) struct selection selection = { 0 };
	struct error *err = selection_make(session, args, true, &selection);
	struct focus *focus = &selection.focus;
	bool json = arguments_has(args, "json"), only_arguments = arguments_has(args, "arguments");
	struct reading *list = NULL, **end = &list;

	if (err)
		return err;

	SCOPED(script_variables_release) struct script_variables variables = { 0 };
	bool is_script =
		read_script_frame(session, focus->place.task, focus->place.frame, &variables);

	if (!is_script && !read_frame(focus, frame_limits, !json, &list))
		return explain_no_variables(&selection);
	while (*end && (!only_arguments || (*end)->is_argument))
		end = &(*end)->next;
	*end = NULL;
	if (json)
		print_json(session, &selection,
			   is_script ? variables_json(&variables, only_arguments)
				     : readings_json(focus->catalog, list));
	else if (variables.count)
		variables_print(&session->out, &variables, only_arguments, 0);
	else if (list)
		readings_print(&session->out, focus->catalog, list, 0);
	else
		sink_line(&session->out, STYLE_DIM, "no %s",
			  only_arguments ? "arguments" : "variables");
	return NULL;
}

const struct command locals_command = {
	.name = "locals",
	.summary = "a frame's arguments and variables",
	.target = TAKES_TARGET,
	.shared = SHARED_ALL,
	.flags =
		(const struct flag[]){
			THREAD_FLAG,
			FRAME_FLAG,
			{ "arguments", 0, FLAG_SWITCH, NULL, "only the arguments", NULL },
			{ 0 },
		},
	.run = run,
};
