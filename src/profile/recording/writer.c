/* Writing a recording: each module, frame, stack and wait once, and then only changes of state. */
#include "profile/recording/writer.h"

#include "analysis/frame_json.h"
#include "base/duration.h"
#include "base/json.h"
#include "profile/recording/format.h"
#include "profile/recording/state_line.h"

#include <errno.h>
#include <inttypes.h>

/* Past this much memory a table starts afresh, and what comes again is written again. */
#define TABLE_BYTES_MAX (32U << 20)
#define TABLE_ENTRY_BYTES 96
/* A recording that is cut off loses about this much. */
#define CHECKPOINT_EVERY_NS (100 * NS_PER_MS)

/* The ids of what has been written. */
struct id_table {
	struct map ids;
	size_t bytes;
	uint32_t last_id;
};

struct frame_key {
	struct module *module;
	const struct location *runtime_location;
	uint64_t address; /* in the module, or else in memory */
	uint32_t is_caller, guessed;
};

struct recording_writer {
	struct span_sink sink;
	FILE *file;
	int failure; /* the first errno value */
	enum symbol_level symbols;
	uint64_t start, checkpoint_due;
	const struct warnings *warnings;
	size_t warnings_written;
	struct id_table modules, frames, stacks, waits;
	VECTOR(uint32_t) frame_ids; /* of the stack in hand */
};

static struct recording_writer *writer_of(struct span_sink *sink)
{
	return (struct recording_writer *)sink;
}

/* A line that followed a lost one would leave a hole in the file, so a failure is final. */
PRINTF(2, 3) static void write_text(struct recording_writer *writer, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	if (!writer->failure && vfprintf(writer->file, fmt, args) < 0)
		writer->failure = errno;
	va_end(args);
}

static void write_record(struct recording_writer *writer, json_t *record)
{
	SCOPED(memory_drop) char *line = json_dumps(record, JSON_COMPACT | JSON_REAL_PRECISION(16));

	if (line)
		write_text(writer, "%s\n", line);
	json_decref(record);
}

static uint64_t microseconds(const struct recording_writer *writer, uint64_t at)
{
	return (MAX(at, writer->start) - writer->start) / NS_PER_US;
}

/* True if the key is new, and so is to be written. */
static bool assign_id(struct id_table *table, const void *key, size_t size, uint32_t *id)
{
	bool added;
	uint32_t *slot = map_obtain(&table->ids, key, size, sizeof(*slot), &added);

	if (added) {
		*slot = ++table->last_id;
		table->bytes += size + TABLE_ENTRY_BYTES;
	}
	*id = *slot;
	return added;
}

static void empty_if_full(struct id_table *table)
{
	if (table->bytes > TABLE_BYTES_MAX) {
		map_free(&table->ids);
		table->bytes = 0;
	}
}

/* For json_pack's "o*", which leaves out a member that is NULL. */
static json_t *number_if_any(int64_t number)
{
	return number ? json_integer(number) : NULL;
}

static json_t *true_if(bool condition)
{
	return condition ? json_true() : NULL;
}

static void write_header(struct span_sink *sink, uint64_t start, unsigned rate_hz,
			 const char *backend)
{
	struct recording_writer *writer = writer_of(sink);

	writer->start = start;
	write_record(writer,
		     json_pack("{s:s, s:f, s:i, s:s, s:s}", "format", RECORDING_FORMAT, "time",
			       clock_wall_seconds(), "rate", (int)rate_hz, "backend", backend,
			       "symbols", symbol_level_names[writer->symbols]));
}

static void write_process(struct span_sink *sink, const struct target_info *info)
{
	write_record(writer_of(sink),
		     json_pack("{s:s, s:i, s:o, s:s}", "type", "process", "pid", info->pid, "name",
			       json_text(info->name), "arch", info->arch->name));
}

static void write_task(struct span_sink *sink, struct task_id id, const char *name)
{
	write_record(writer_of(sink),
		     json_pack("{s:s, s:i, s:I, s:o}", "type", "thread", "pid", (int)id.pid, "tid",
			       (json_int_t)id.number, "name", json_text(name)));
}

static uint32_t module_id(struct recording_writer *writer, const struct module *module,
			  bool is_main)
{
	uint32_t id = 0;

	if (module && assign_id(&writer->modules, &module, sizeof(module), &id)) {
		struct build_id_text build_id = build_id_format(module_build_id(module));
		json_t *record = json_pack("{s:s, s:I, s:n, s:s*, s:o*}", "type", "module", "id",
					   (json_int_t)id, "path", "build_id",
					   build_id.text[0] ? build_id.text : NULL, "main",
					   true_if(is_main));

		write_record(writer, json_set_path(record, "path", module_path(module)));
	}
	return id;
}

static json_t *names_json(const struct location *location)
{
	json_t *names = location ? json_array() : NULL;

	for (; location; location = location->caller) {
		json_t *name = json_object();

		location_to_json(location, FRAME_IN_RECORDING, name);
		json_array_append_new(names, name);
	}
	return names;
}

static const struct location *locate(const struct frame_key *key, enum symbol_level level)
{
	if (key->runtime_location || !key->module)
		return key->runtime_location;
	/* The vDSO and its like have no file that a report could name them from. */
	if (level == SYMBOLS_NONE && !module_file_path(key->module))
		level = SYMBOLS_BASIC;
	return module_locate(key->module, key->address - key->is_caller, level);
}

static uint32_t frame_id(struct recording_writer *writer, const struct frame *frame,
			 const struct module *main_module)
{
	struct frame_key key = {
		.module = frame->module,
		.runtime_location = frame->named_by_runtime ? frame->location : NULL,
		.is_caller = frame->is_caller,
		.guessed = frame->guessed,
	};
	uint32_t id;

	/* Compiled code moves about, and its address would only tell equal stacks apart. */
	if (key.module || !key.runtime_location)
		key.address = key.module ? frame->offset : frame->pc;
	if (!assign_id(&writer->frames, &key, sizeof(key), &id))
		return id;

	uint32_t module = module_id(writer, key.module, key.module == main_module);
	json_t *address = key.module || key.address ? json_address(key.address) : NULL;
	json_t *record =
		json_pack("{s:s, s:I, s:o*, s:o*, s:o*}", "type", "frame", "id", (json_int_t)id,
			  "module", number_if_any(module), module ? "offset" : "pc", address,
			  "names", names_json(locate(&key, MIN(writer->symbols, SYMBOLS_BASIC))));

	frame_flags_to_json(frame, FRAME_IN_RECORDING, record);
	write_record(writer, record);
	return id;
}

static void write_sources(struct recording_writer *writer)
{
	if (writer->symbols != SYMBOLS_FULL)
		return;
	map_each(const uint32_t, id, &writer->frames.ids) {
		const struct frame_key *key = map_key(id, NULL);
		const struct location *location = locate(key, SYMBOLS_FULL);

		if (location && location != locate(key, SYMBOLS_BASIC))
			write_record(writer,
				     json_pack("{s:s, s:I, s:o}", "type", "source", "frame",
					       (json_int_t)*id, "names", names_json(location)));
	}
}

static uint32_t stack_id(struct span_sink *sink, const struct trace *trace,
			 const struct module *main_module)
{
	struct recording_writer *writer = writer_of(sink);
	size_t depth = trace->frames.count;
	uint32_t id;

	if (depth == 0)
		return 0;
	if (writer->frames.bytes > TABLE_BYTES_MAX)
		write_sources(writer);
	empty_if_full(&writer->frames);
	empty_if_full(&writer->stacks);

	writer->frame_ids.count = 0;
	vector_each(frame, &trace->frames)
		vector_push(&writer->frame_ids, frame_id(writer, frame, main_module));
	vector_push(&writer->frame_ids, trace->end);
	if (!assign_id(&writer->stacks, writer->frame_ids.items, (depth + 1) * sizeof(id), &id))
		return id;

	write_text(writer, "{\"type\":\"stack\",\"id\":%" PRIu32 ",\"frames\":[", id);
	for (size_t i = 0; i < depth; i++)
		write_text(writer, "%s%" PRIu32, i ? "," : "", writer->frame_ids.items[i]);
	write_text(writer, "],\"end\":\"%s\"}\n", trace_end_names[trace->end]);
	return id;
}

static uint32_t wait_id(struct span_sink *sink, const struct wait *wait)
{
	struct recording_writer *writer = writer_of(sink);
	SCOPED(memory_drop) char *text = wait_lasting_text(wait);
	uint32_t id = 0;

	empty_if_full(&writer->waits);
	if (text && assign_id(&writer->waits, text, strlen(text), &id))
		write_text(writer, "{\"type\":\"wait\",\"id\":%" PRIu32 ",%s\n", id, text + 1);
	return id;
}

static void write_span(struct span_sink *sink, struct task_id id, uint64_t start,
		       struct state state)
{
	struct recording_writer *writer = writer_of(sink);
	struct state_line line = { microseconds(writer, start), id.number, state };
	char text[STATE_LINE_SIZE];

	state_line_write(&line, text);
	write_text(writer, "%s", text);
}

static void write_exit(struct span_sink *sink, struct task_id id, uint64_t at)
{
	write_text(writer_of(sink), "{\"type\":\"exit\",\"t\":%" PRIu64 ",\"tid\":%" PRIu64 "}\n",
		   microseconds(writer_of(sink), at), id.number);
}

static void write_warnings(struct recording_writer *writer)
{
	while (writer->warnings_written < writer->warnings->list.count) {
		struct warning warning = writer->warnings->list.items[writer->warnings_written++];

		write_record(writer,
			     json_pack("{s:s, s:s, s:o}", "type", "warning", "code", warning.code,
				       "message", json_text(warning.message)));
	}
}

static void write_totals(struct recording_writer *writer, const char *type,
			 const struct sampling_totals *totals)
{
	write_warnings(writer);
	write_text(writer,
		   "{\"type\":\"%s\",\"t\":%" PRIu64 ",\"ticks\":%" PRIu64 ",\"missed\":%" PRIu64
		   ",\"disturbed\":%" PRIu64 "}\n",
		   type, microseconds(writer, totals->now), totals->ticks, totals->missed_ticks,
		   totals->disturbed);
	if (!writer->failure && fflush(writer->file) != 0)
		writer->failure = errno;
}

static struct error *failure(const struct recording_writer *writer)
{
	return writer->failure ? error_from_errno(writer->failure, "writing the recording") : NULL;
}

static struct error *checkpoint(struct span_sink *sink, const struct sampling_totals *totals)
{
	struct recording_writer *writer = writer_of(sink);

	if (totals->now < writer->checkpoint_due)
		return NULL;
	writer->checkpoint_due = totals->now + CHECKPOINT_EVERY_NS;
	write_totals(writer, "clock", totals);
	return failure(writer);
}

struct span_sink *recording_writer_new(FILE *file, enum symbol_level symbols,
				       const struct warnings *warnings)
{
	struct recording_writer *writer = xmalloc(sizeof(*writer));

	*writer = (struct recording_writer){
		.sink = { .begin = write_header,
			  .process = write_process,
			  .tick = checkpoint,
			  .task = write_task,
			  .stack = stack_id,
			  .wait = wait_id,
			  .span = write_span,
			  .exit = write_exit },
		.file = file,
		.symbols = symbols,
		.warnings = warnings,
	};
	return &writer->sink;
}

struct error *recording_writer_finish(struct span_sink *sink, const struct sampling_totals *totals)
{
	SCOPED(memory_drop) struct recording_writer *writer = writer_of(sink);

	write_totals(writer, "clock", totals);
	if (!writer->failure) {
		write_sources(writer);
		write_totals(writer, "end", totals);
	}
	map_free(&writer->modules.ids);
	map_free(&writer->frames.ids);
	map_free(&writer->stacks.ids);
	map_free(&writer->waits.ids);
	vector_free(&writer->frame_ids);
	return failure(writer);
}
