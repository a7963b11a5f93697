/* A frame's variables, with simple values and small containers written as Python writes them. */
#include "runtimes/python/tasks.h"
#include "runtimes/python/threads.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#define ITEMS_SHOWN 20
#define CHARACTERS_SHOWN 200
#define DEPTH_SHOWN 3

/* The arguments are those counted, the keyword-only ones, and *args and **kwargs by the flags. */
#define KEYWORD_COUNT_AFTER 8
#define HAS_STAR_ARGUMENTS 0xc

static void write_value(FILE *out, struct python_heap *heap, uint64_t object, unsigned depth);

static void write_quoted(FILE *out, const char *text, size_t size, bool is_bytes, bool is_cut)
{
	static const char codes[] = "\n\r\t\\'", letters[] = "nrt\\'";

	fputs(is_bytes ? "b'" : "'", out);
	for (size_t i = 0; i < size; i++) {
		const char *code = text[i] ? strchr(codes, text[i]) : NULL;
		uint8_t byte = (uint8_t)text[i];

		if (code)
			fprintf(out, "\\%c", letters[code - codes]);
		else if (byte < ' ' || byte == 0x7f || (is_bytes && byte > 0x7f))
			fprintf(out, "\\x%02x", byte);
		else
			fputc(byte, out);
	}
	fputs(is_cut ? "'..." : "'", out);
}

static bool write_text(FILE *out, struct python_heap *heap, uint64_t object, bool is_bytes)
{
	uint64_t length = python_field(heap, object, 0);
	size_t size = MIN(length, CHARACTERS_SHOWN);
	SCOPED(memory_drop)
	char *text = is_bytes ? xmalloc(size) : python_string(heap, object, CHARACTERS_SHOWN);

	if (!text || (is_bytes && !remote_read(&heap->memory, object + heap->layout->at.bytes_data,
					       text, size)))
		return false;
	write_quoted(out, text, is_bytes ? size : strlen(text), is_bytes, length > size);
	return true;
}

/* With no more digits than it takes to tell it from its neighbours. */
static void write_float(FILE *out, double number)
{
	char text[32];

	for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, number);
		if (strtod(text, NULL) == number)
			break;
	}
	fprintf(out, "%s%s", text, strpbrk(text, ".en") ? "" : ".0");
}

static void write_items(FILE *out, struct python_heap *heap, uint64_t container,
			const char *brackets, unsigned depth)
{
	SCOPED(vector_drop) struct addresses items = { 0 };
	size_t limit = depth < DEPTH_SHOWN ? ITEMS_SHOWN : 0;

	python_items(heap, container, limit + 1, &items);
	if (!items.count && brackets[0] == '{') {
		fputs("set()", out);
		return;
	}
	fputc(brackets[0], out);
	for (size_t i = 0; i < items.count; i++) {
		fputs(i ? ", " : "", out);
		if (i < limit)
			write_value(out, heap, items.items[i], depth + 1);
		else
			fputs("...", out);
	}
	fprintf(out, "%s%c", limit && items.count == 1 && brackets[0] == '(' ? "," : "",
		brackets[1]);
}

static void write_dict(FILE *out, struct python_heap *heap, uint64_t dict, unsigned depth)
{
	struct python_table table = python_dict(heap, dict);
	size_t limit = depth < DEPTH_SHOWN ? ITEMS_SHOWN : 0, shown = 0;

	fputc('{', out);
	for (uint64_t i = 0; i < table.count; i++) {
		uint64_t value = python_table_value(heap, &table, i);

		if (!value)
			continue;
		fputs(shown ? ", " : "", out);
		if (shown++ == limit) {
			fputs("...", out);
			break;
		}
		write_value(out, heap, python_table_key(heap, &table, i), depth + 1);
		fputs(": ", out);
		write_value(out, heap, value, depth + 1);
	}
	fputc('}', out);
}

static bool write_builtin(FILE *out, struct python_heap *heap, uint64_t object, unsigned depth)
{
	int64_t integer;
	double number;

	if (python_is(heap, object, "NoneType"))
		fputs("None", out);
	else if (python_is(heap, object, "bool") && python_integer(heap, object, &integer))
		fputs(integer ? "True" : "False", out);
	else if (python_integer(heap, object, &integer))
		fprintf(out, "%" PRId64, integer);
	else if (python_number(heap, object, &number))
		write_float(out, number);
	else if (python_is_in(heap, object, PYTHON_STRING | PYTHON_BYTES))
		return write_text(out, heap, object, python_is_in(heap, object, PYTHON_BYTES));
	else if (python_is_in(heap, object, PYTHON_LIST))
		write_items(out, heap, object, "[]", depth);
	else if (python_is_in(heap, object, PYTHON_TUPLE))
		write_items(out, heap, object, "()", depth);
	else if (python_is(heap, object, "set"))
		write_items(out, heap, object, "{}", depth);
	else if (python_is_in(heap, object, PYTHON_DICT))
		write_dict(out, heap, object, depth);
	else
		return false;
	return true;
}

static void write_value(FILE *out, struct python_heap *heap, uint64_t object, unsigned depth)
{
	const struct python_type *type = python_type_of(heap, object);

	if (!type->address)
		heap->memory.failed = true;
	else if (!write_builtin(out, heap, object, depth))
		fprintf(out, "<%s at 0x%" PRIx64 ">", type->name, object);
}

static json_t *scalar_json(struct python_heap *heap, uint64_t object)
{
	int64_t integer;
	double number;

	if (python_integer(heap, object, &integer))
		return python_is(heap, object, "bool") ? json_boolean(integer)
						       : json_integer(integer);
	if (python_number(heap, object, &number) && isfinite(number))
		return json_real(number);

	SCOPED(memory_drop)
	char *text = python_is_in(heap, object, PYTHON_STRING)
			     ? python_string(heap, object, CHARACTERS_SHOWN)
			     : NULL;

	return text ? json_string(text) : NULL;
}

/* One that is partly missing, as in a small dump, would seem to be empty or zero. */
static struct script_variable read_variable(struct python_heap *heap, uint64_t object)
{
	struct script_variable variable = { .address = object };
	size_t size;
	FILE *out = open_memstream(&variable.text, &size);

	if (!out)
		xmalloc_failed(BUFSIZ);
	heap->memory.failed = false;
	write_value(out, heap, object, 0);
	fclose(out);
	if (heap->memory.failed) {
		free(TAKE(variable.text));
		return variable;
	}
	variable.type = python_intern(heap, python_type_of(heap, object)->name);
	variable.value = scalar_json(heap, object);
	variable.is_cut =
		json_is_string(variable.value) && python_field(heap, object, 0) > CHARACTERS_SHOWN;
	return variable;
}

static size_t count_arguments(struct python *python, uint64_t code)
{
	struct remote *memory = &python->heap.memory;
	uint64_t counts = code + python->layout.at.code_arguments;
	uint32_t flags = remote_u32(memory, code + python->layout.at.code_flags);

	return (size_t)remote_u32(memory, counts) +
	       remote_u32(memory, counts + KEYWORD_COUNT_AFTER) +
	       (size_t)__builtin_popcount(flags & HAS_STAR_ARGUMENTS);
}

static void add_variables(struct python *python, struct python_frame frame,
			  struct script_variables *out)
{
	struct python_heap *heap = &python->heap;
	const struct addresses *names = python_local_names(heap, frame.place->code);
	size_t arguments = count_arguments(python, frame.place->code);
	SCOPED(map_free) struct map argument_names = { 0 };

	for (size_t slot = 0; slot < names->count; slot++) {
		uint64_t object = python_frame_variable(python, frame, slot);

		/* Until 3.10, one that an inner function shares has moved to a later slot. */
		if (slot < arguments)
			map_obtain_u64(&argument_names, names->items[slot], 0, NULL);
		if (!object)
			continue;

		struct script_variable variable = read_variable(heap, object);

		variable.name = python_intern_string(heap, names->items[slot]) ?: "??";
		variable.is_argument = map_find_u64(&argument_names, names->items[slot]);
		vector_push(out, variable);
	}
}

bool python_list_variables(void *state, const struct task *task, size_t index,
			   struct script_variables *out)
{
	struct python *python = state;
	const struct frame *wanted = &task->trace->frames.items[index];
	SCOPED(vector_drop) struct python_frames of_thread = { 0 };
	const struct python_frames *frames = &of_thread;
	size_t depth = 0;

	if (wanted->guessed)
		return false;
	for (const struct frame *frame = task->trace->frames.items; frame < wanted; frame++)
		depth += frame->location && frame->location->language == &python_language;
	python_list_threads(python);
	if (!task->thread)
		frames = &python_task_read(python, task->id.kind, task->id.number)->frames;
	vector_each(entry, &python->threads)
		if (task->thread && python_state_is_of(python, entry, task->thread))
			python_frames_of_thread(python, entry->address, depth + 1, &of_thread);
	if (depth >= frames->count || frames->items[depth].place->location != wanted->location)
		return false;
	add_variables(python, frames->items[depth], out);
	return true;
}
