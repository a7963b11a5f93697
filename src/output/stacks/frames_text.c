/* Printing one stack's frames as text. */
#include "output/stacks/frames_text.h"

#include "analysis/folding.h"
#include "base/digits.h"

#include <inttypes.h>

/* "  #12   " */
#define NUMBER_WIDTH 8
#define NUMBER_ROOM (DIGITS_MAX + 2 * NUMBER_WIDTH)
#define FUNCTION_WIDTH 34
#define PACKAGED_WIDTH 52
#define SOURCE_WIDTH 26

static const char *const end_reasons[] = {
	[END_NO_UNWIND_INFO] = "no unwind information leads further",
	[END_UNREADABLE_MEMORY] = "the rest of the stack can't be read",
	[END_CORRUPT_STACK] = "the stack is corrupt from here",
	[END_FRAME_LIMIT] = "the frame limit was reached; --max-frames raises it, up to 2,000,000",
	[END_NO_REGISTERS] = "the registers needed to unwind further are unknown",
	[END_MOVED] = "it kept moving while it was read",
};

/* Writes the start of a frame's line somewhere in room, and gives that place. */
static const char *label_number(char room[NUMBER_ROOM], size_t number, size_t *width)
{
	char *end = (char *)memset(room, ' ', NUMBER_ROOM) + NUMBER_ROOM - NUMBER_WIDTH;
	char *start = digits_put_before(end, number) - strlen("  #");

	start[strlen("  ")] = '#';
	*width = MAX((size_t)(end - start) + 1, NUMBER_WIDTH);
	return start;
}

static char *describe_source(const struct location *location, bool in_full)
{
	if (!location || !location->file)
		return xstrdup("");

	const char *file = in_full ? location->file : lbasename(location->file);

	return location->line ? xasprintf("%s:%" PRIu32, file, location->line) : xstrdup(file);
}

static char *describe_origin(const struct frame *frame, const struct location *location)
{
	if (location && location->caller)
		return xstrdup("(inlined)");
	if (location && location->language)
		return xasprintf("(%s)", location->language->name);
	if (!frame->module)
		return location && location->function ? xstrdup("")
						      : xasprintf("0x%" PRIx64, frame->pc);
	if (location && location->function && location->line)
		return xstrdup(module_file_name(frame->module));
	return xasprintf("%s+0x%" PRIx64, module_file_name(frame->module), frame->offset);
}

/* Of a name that starts with its packages, the end says most. */
static const char *shed_packages(const char *method, size_t room)
{
	const char *dot;

	while (sink_text_width(method) > room && (dot = strchr(method, '.')) &&
	       strchr(dot + 1, '.'))
		method = dot + 1;
	return method;
}

/* All of the line after the number. in_full adds the pc and gives whole paths. */
static void print_description(struct sink *sink, const struct frame *frame,
			      const struct location *location, bool in_full)
{
	SCOPED(memory_drop) char *source = describe_source(location, in_full);
	SCOPED(memory_drop) char *origin = describe_origin(frame, location);
	const char *note = frame->guessed ? " [guessed]" : frame->is_signal ? " [signal]" : "";
	const char *function = location && location->function ? location->function : "??";

	if (in_full)
		sink_print(sink, STYLE_DIM, "0x%012" PRIx64 "  ", frame->pc);

	size_t tail = sink_text_width(source) + sink_text_width(origin) + strlen(note) + 4;
	size_t room = MAX(sink->width, sink->column + tail + FUNCTION_WIDTH) - sink->column - tail;
	bool has_packages = location && location->language && location->language->has_packages;
	size_t column = sink->column + (has_packages ? MIN(PACKAGED_WIDTH, room) : FUNCTION_WIDTH);
	bool has_room =
		!sink->is_terminal || column + SOURCE_WIDTH + tail - strlen(source) <= sink->width;

	if (has_packages && sink->is_terminal && !in_full)
		function = shed_packages(function, room);
	sink_print_within(sink, STYLE_FUNCTION, function, in_full ? SIZE_MAX : room);
	if (*source) {
		sink_pad(sink, MAX(column, sink->column + 2));
		sink_print(sink, STYLE_SOURCE, "%s", source);
		column += has_room && !in_full ? SOURCE_WIDTH : 0;
	}
	if (*origin) {
		sink_pad(sink, MAX(column, sink->column + 2));
		sink_print(sink, STYLE_DIM, "%s", origin);
	}
	if (*note)
		sink_print(sink, STYLE_WARNING, "%s", note);
	sink_end_line(sink);
}

void stacks_print_frame(struct sink *sink, size_t number, const struct frame *frame,
			const struct location *location)
{
	char room[NUMBER_ROOM];
	const char *label = label_number(room, number, &sink->column);

	fwrite_unlocked(label, 1, sink->column, sink->file);
	print_description(sink, frame, location, false);
}

struct frame_line {
	struct frame_identity identity;
	char *text; /* with room for its number first */
	size_t size;
};

static void render_line(const struct frame_printer *printer, const struct frame *frame,
			const struct location *location, struct frame_line *line)
{
	struct module_store *sources = printer->view->sources;
	const char *code = sources && location && location->file
				   ? source_line(sources, location->file, location->line)
				   : NULL;
	struct sink sink = *printer->sink;

	sink.file = memory_stream_open(&line->text, &line->size);
	sink.column = 0;
	sink_pad(&sink, NUMBER_WIDTH);
	print_description(&sink, frame, location, printer->view->each);
	if (code) {
		SCOPED(memory_drop) char *spaced = xstrdup(code + strspn(code, " \t"));

		for (char *tab = spaced; (tab = strchr(tab, '\t'));)
			*tab = ' ';
		sink_pad(&sink, NUMBER_WIDTH + 4);
		sink_print_within(&sink, STYLE_PLAIN, spaced, MAX(sink.width, 40) - sink.column);
		sink_end_line(&sink);
	}
	fclose(sink.file);
}

static struct frame_line *obtain_line(struct frame_printer *printer, const struct frame *frame,
				      const struct location *location)
{
	struct frame_identity identity = frame_identity(frame);
	struct frame_line **recent = &printer->recent[frame->pc % ARRAY_SIZE(printer->recent)];

	identity.location = location;
	if (!*recent || memcmp(&(*recent)->identity, &identity, sizeof(identity)) != 0)
		*recent = map_obtain(&printer->lines, &identity, sizeof(identity), sizeof(**recent),
				     NULL);
	if (!(*recent)->text) {
		(*recent)->identity = identity;
		render_line(printer, frame, location, *recent);
	}
	return *recent;
}

static void print_line(struct frame_printer *printer, size_t number, const struct frame *frame,
		       const struct location *location)
{
	struct frame_line *line = obtain_line(printer, frame, location);
	char room[NUMBER_ROOM];
	size_t width;
	const char *label = label_number(room, number, &width);

	if (width > NUMBER_WIDTH)
		fwrite_unlocked(label, 1, width - NUMBER_WIDTH, printer->sink->file);
	memcpy(line->text, label + width - NUMBER_WIDTH, NUMBER_WIDTH);
	fwrite_unlocked(line->text, 1, line->size, printer->sink->file);
	printer->sink->column = 0;
}

void frame_printer_release(struct frame_printer *printer)
{
	map_each(struct frame_line, line, &printer->lines)
		free(line->text);
	map_free(&printer->lines);
}

static void note_generated(struct sink *sink, size_t *count)
{
	if (*count == 0)
		return;
	sink_pad(sink, NUMBER_WIDTH);
	sink_line(sink, STYLE_DIM, "... %zu generated frame%s", *count, plural(*count));
	*count = 0;
}

/* Stands for the frames from first to end, and gives how many numbers they take. With no title it
 * is silent. */
static size_t note_machinery(struct sink *sink, const char *title, const struct trace *trace,
			     size_t first, size_t end)
{
	size_t count = end - first;

	for (size_t i = first; i < end; i++)
		for (const struct location *at = trace->frames.items[i].location; at && at->caller;
		     at = at->caller)
			count++;
	if (count && title) {
		sink_pad(sink, NUMBER_WIDTH);
		sink_line(sink, STYLE_DIM, "... %zu frame%s inside %s", count, plural(count),
			  title);
	}
	return count;
}

/* An interpreter's own frames lie all through a stack, between those of its language. */
struct interpreter {
	const struct runtime *runtime; /* NULL if there is none, or nothing is to be folded */
	size_t first;                  /* the frames inside this one tell what it is doing */
};

/* Only an interpreter's frames have the pc of the native frame that follows them. */
static struct interpreter find_interpreter(const struct task *task)
{
	const struct frame *frames = task->trace->frames.items;
	struct interpreter found = { 0 };

	for (size_t i = 0; i + 1 < task->trace->frames.count && !found.runtime; i++) {
		if (!runtime_of(frames[i].location))
			found.first = i + 1;
		else if (frames[i].named_by_runtime && !frames[i + 1].named_by_runtime &&
			 frames[i + 1].pc == frames[i].pc)
			found.runtime = runtime_of(frames[i].location);
	}
	if (task->wait.what && wait_kinds[task->wait.kind].is_in_memory)
		found.first = 0;
	return found;
}

static bool is_interpreters(struct interpreter interpreter, const struct trace *trace, size_t index)
{
	const struct runtime *whose = NULL;

	if (!interpreter.runtime || !interpreter.runtime->title || index < interpreter.first ||
	    index >= trace->frames.count)
		return false;

	const struct frame *frame = &trace->frames.items[index];

	return !frame->guessed && frame_role(frame, frame->location, &whose) == FRAME_MACHINERY &&
	       whose == interpreter.runtime;
}

/* Folds those from *index on. Between two frames of the language, the gap in numbers says enough.
 */
static size_t fold_interpreter(struct sink *sink, struct interpreter interpreter,
			       const struct trace *trace, size_t *index, size_t limit)
{
	const struct frame *frames = trace->frames.items;
	size_t first = *index, inner = first, outer = first;

	while (inner && is_interpreters(interpreter, trace, inner - 1))
		inner--;
	while (is_interpreters(interpreter, trace, outer))
		outer++;
	*index = MIN(outer, limit);

	bool is_between = inner && outer < trace->frames.count &&
			  frames[inner - 1].named_by_runtime && frames[outer].named_by_runtime;

	return note_machinery(sink, is_between ? NULL : interpreter.runtime->title, trace, first,
			      *index);
}

/* Prints a run of frames once, and gives the number after its last. */
static size_t print_run(struct frame_printer *printer, const struct task *task, struct fold run,
			struct interpreter interpreter, size_t number)
{
	const struct frame_extras *extras = printer->view->extras;
	size_t generated = 0, end = run.start + run.length;

	for (size_t index = run.start; index < end; index++) {
		if (is_interpreters(interpreter, task->trace, index))
			number += fold_interpreter(printer->sink, interpreter, task->trace, &index,
						   end);
		if (index == end)
			break;

		const struct frame *frame = &task->trace->frames.items[index];
		const struct location *location = frame->location;
		size_t depth = 0;

		do {
			if (location && location->generated && !printer->view->each) {
				generated++;
			} else {
				note_generated(printer->sink, &generated);
				print_line(printer, number, frame, location);
				if (extras)
					extras->text(extras->context, printer->sink, task, index,
						     depth);
			}
			number++;
			depth++;
		} while (location && (location = location->caller));
	}
	note_generated(printer->sink, &generated);
	return number;
}

/* Widens a span that would cut a recursion in two. */
static struct frame_span with_whole_folds(struct frame_span span, const struct fold_list *folds)
{
	vector_each(fold, folds) {
		size_t end = fold->start + fold->length * fold->rounds;

		if (fold->rounds > 1 && fold->start < span.end && end > span.first)
			span = (struct frame_span){ MIN(span.first, fold->start),
						    MAX(span.end, end), span.title };
	}
	return span;
}

static void print_kernel_frames(struct sink *sink, const char *lines)
{
	while (lines && *lines) {
		size_t length = strcspn(lines, "\n");

		sink_pad(sink, NUMBER_WIDTH);
		sink_print(sink, STYLE_PLAIN, "%.*s", (int)length, lines);
		sink_pad(sink, NUMBER_WIDTH + FUNCTION_WIDTH);
		sink_line(sink, STYLE_DIM, "(kernel)");
		lines += length + (lines[length] == '\n');
	}
}

static void print_creator(struct sink *sink, const struct frame *frame)
{
	SCOPED(memory_drop) char *source = describe_source(frame->location, false);
	SCOPED(memory_drop) char *origin = describe_origin(frame, frame->location);

	sink_print(sink, STYLE_FUNCTION, "%s", frame_function(frame) ?: origin);
	if (*source) {
		sink_print(sink, STYLE_DIM, " at ");
		sink_print(sink, STYLE_SOURCE, "%s", source);
	}
	sink_end_line(sink);
}

void frame_printer_print(struct frame_printer *printer, const struct task *task,
			 const struct fold_list *folds)
{
	struct sink *sink = printer->sink;
	const struct trace *trace = task->trace;
	struct fold whole = { 0, trace->frames.count, 1 };
	struct fold_list unfolded = { &whole, 1, 1 };
	struct frame_span shown = folds ? with_whole_folds(task_telling_frames(task), folds)
					: (struct frame_span){ .end = whole.length };
	struct interpreter interpreter =
		printer->view->each ? (struct interpreter){ 0 } : find_interpreter(task);

	print_kernel_frames(sink, task->thread ? task->thread->kernel_frames : NULL);

	size_t number = note_machinery(sink, shown.title, trace, 0, shown.first);

	vector_each(fold, folds ? folds : &unfolded) {
		size_t start = MAX(fold->start, shown.first);
		size_t end = MIN(fold->start + fold->length, shown.end);

		if (start >= end)
			continue;

		struct fold run = { start, end - start, fold->rounds };
		size_t lines = print_run(printer, task, run, interpreter, number) - number;

		if (fold->rounds > 1) {
			sink_pad(sink, NUMBER_WIDTH);
			if (lines == 1)
				sink_print(sink, STYLE_DIM, "... #%zu recurses", number);
			else
				sink_print(sink, STYLE_DIM, "... #%zu to #%zu recurse", number,
					   number + lines - 1);
			sink_line(sink, STYLE_DIM, ", %zu times in all", fold->rounds);
		}
		number += lines * fold->rounds;
	}
	/* For any other task, the line "started by" takes the place of these frames. */
	if (task->thread)
		note_machinery(sink, shown.title, trace, shown.end, whole.length);
	if (trace->end != END_OUTERMOST && task->state != TASK_ENDED) {
		sink_pad(sink, NUMBER_WIDTH);
		sink_line(sink, STYLE_WARNING, "... %s",
			  trace->frames.count || !task->thread
				  ? end_reasons[trace->end]
				  : "no stack: its registers are unknown");
	}
	if (trace_has_creator(trace)) {
		sink_pad(sink, NUMBER_WIDTH);
		sink_print(sink, STYLE_DIM, "started by ");
		print_creator(sink, &trace->created_by);
	}
}
