/* `thread`, `task`, `frame`, `up` and `down`: moving within the shell's last look. */
#include "analysis/frame_json.h"
#include "cli/selection.h"
#include "output/listing.h"
#include "output/stacks/stacks.h"

static void show_frame(struct session *session, const struct frame_place *place)
{
	const struct location *location = frame_place_location(place);
	const char *text =
		location ? source_line(session->modules, location->file, location->line) : NULL;

	stacks_print_frame(&session->out, session->frame, frame_place_frame(place), location);
	if (text)
		source_print_line(&session->out, location->line, text, true);
}

static struct error *show_selection(struct session *session, const struct arguments *args,
				    bool with_thread)
{
	SCOPED(selection_drop) struct selection selection = { 0 };
	struct error *err = selection_make(session, args, false, &selection);
	const struct frame_place *place = &selection.focus.place;

	if (err)
		return err;
	const char *name = selection.task->name;

	if (arguments_has(args, "json")) {
		json_t *members = place->task ? frame_json(frame_place_frame(place),
							   frame_place_location(place))
					      : json_object();

		json_object_set_new(members, "thread_name", json_text(name));
		selection_print_json(session, &selection, "sonde.frame/1", members);
		return NULL;
	}
	if (with_thread)
		sink_line(&session->out, STYLE_HEADING, "%s %ju%s%s", selection.task->id.kind->noun,
			  (uintmax_t)selection.task->id.number, name ? " " : "", name ?: "");
	if (place->task)
		show_frame(session, place);
	return NULL;
}

static struct error *run_thread(struct session *session, const struct arguments *args)
{
	const char *selector = args->operands.count ? args->operands.items[0] : NULL;
	size_t index, position;
	struct error *err = selection_find_thread(session, args, selector, &index);

	/* gdb numbers threads from 1. */
	if (err && selector && session->look && selection_parse_number(selector, &position) &&
	    position - 1 < session->look->threads.count) {
		error_free(TAKE(err));
		index = position - 1;
	}
	if (err)
		return err;
	if (selector) {
		session->task = index;
		session->frame = 0;
	}
	return show_selection(session, args, true);
}

static struct error *run_task(struct session *session, const struct arguments *args)
{
	if (args->operands.count) {
		size_t index;
		struct error *err =
			selection_find_task(session, args, args->operands.items[0], &index);

		if (err)
			return err;
		session->task = index;
		session->frame = 0;
	}
	return show_selection(session, args, true);
}

static struct error *run_frame(struct session *session, const struct arguments *args)
{
	const char *wanted = args->operands.count ? args->operands.items[0] : NULL;
	size_t index, number = session->frame;
	struct error *err = selection_find_thread(session, args, NULL, &index);

	if (err)
		return err;
	err = selection_frame_number(&session->look->tasks.items[index], wanted, &number);
	if (err)
		return err;
	session->frame = number;
	return show_selection(session, args, false);
}

/* As in gdb, a move that is too long stops at the end, and only none at all is an error. */
static struct error *move(struct session *session, const struct arguments *args, bool outwards)
{
	size_t index, steps = 1;

	if (args->operands.count && !selection_parse_number(args->operands.items[0], &steps))
		return error_new(ERROR_USAGE, "%s is not a number of frames",
				 args->operands.items[0]);
	struct error *err = selection_find_thread(session, args, NULL, &index);

	if (err)
		return err;
	size_t count =
		MAX(frame_place_count(&session->look->tasks.items[index]), session->frame + 1);
	size_t room = outwards ? count - 1 - session->frame : session->frame;

	if (room == 0 && steps > 0)
		return error_new(ERROR_NOT_FOUND, "frame %zu is the %s: you can't go %s",
				 session->frame, outwards ? "outermost" : "innermost",
				 outwards ? "up" : "down");
	session->frame += outwards ? MIN(steps, room) : -MIN(steps, room);
	return show_selection(session, args, false);
}

static struct error *run_up(struct session *session, const struct arguments *args)
{
	return move(session, args, true);
}

static struct error *run_down(struct session *session, const struct arguments *args)
{
	return move(session, args, false);
}

#define MOVES                                                          \
	.target = TAKES_TARGET, .max_operands = 1, .shell_only = true, \
	.shared = SHARED_JSON | SHARED_LOOK

const struct command thread_command = {
	.name = "thread",
	.aliases = (const char *const[]){ "t", NULL },
	.operands = "[TID|NAME]",
	.summary = "select a thread of the last look, or show which is selected",
	.details = "`thread apply all COMMAND` runs a command in each thread.",
	.operand_types = { FLAG_THREAD },
	.run = run_thread,
	MOVES,
};

const struct command task_command = {
	.name = "task",
	.operands = "[ID|NAME]",
	.summary = "select a task of the last look that is not a thread",
	.operand_types = { FLAG_TEXT },
	.run = run_task,
	MOVES,
};

const struct command frame_command = {
	.name = "frame",
	.aliases = (const char *const[]){ "f", NULL },
	.operands = "[N|FUNCTION]",
	.summary = "select a frame, or show which is selected",
	.operand_types = { FLAG_FUNCTION },
	.run = run_frame,
	MOVES,
};

const struct command up_command = {
	.name = "up",
	.operands = "[N]",
	.summary = "select the caller's frame",
	.run = run_up,
	MOVES,
};

const struct command down_command = {
	.name = "down",
	.operands = "[N]",
	.summary = "select the frame that this one called",
	.run = run_down,
	MOVES,
};
