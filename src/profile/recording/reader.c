/* Reading a recording into a profile: its header, and its threads' changes of state as spans. */
#include "base/duration.h"
#include "profile/readers.h"
#include "profile/recording/format.h"
#include "profile/recording/lines.h"
#include "profile/recording/state_line.h"
#include "profile/recording/tables.h"

/* Ten years: no sum of a recording's times can overflow. */
#define TIME_MAX_US (UINT64_C(10) * 365 * 24 * 3600 * 1000000)
/* A change is never dated back as far as this, so past the time asked for the rest can be skipped.
 */
#define DATED_BACK_MAX_NS (2 * NS_PER_S)
#define TYPE_PREFIX "{\"type\":\""

struct recorded_thread {
	struct profile_span span; /* the open one; start is where the last ended if there is none */
	bool is_open;
};

struct reader {
	struct profile *profile;
	struct recording_lines lines;
	struct recording_tables tables;
	struct map threads; /* by id */
	pid_t first_pid;
	uint64_t latest; /* of all the times so far */
	bool is_past;    /* the time that was asked for */
	bool ended;
};

static void reader_release(struct reader *reader)
{
	recording_lines_close(&reader->lines);
	recording_tables_release(&reader->tables);
	map_free(&reader->threads);
}

static struct error *read_header(struct reader *reader)
{
	json_auto_t *header =
		recording_lines_next(&reader->lines) ? recording_lines_parse(&reader->lines) : NULL;
	const char *format = member_text(header, "format");
	struct profile_facts *facts = profile_facts(reader->profile);

	if (!format ||
	    strncmp(format, RECORDING_FORMAT_PREFIX, strlen(RECORDING_FORMAT_PREFIX)) != 0)
		return error_new(ERROR_CORRUPT,
				 "not a recording: its first line is no \"" RECORDING_FORMAT
				 "\" header; make one with `sonde sample -o FILE`");
	if (strcmp(format, RECORDING_FORMAT) != 0)
		return error_new(
			ERROR_UNSUPPORTED,
			"its format is %.40s, and this sonde reads only up to " RECORDING_FORMAT
			"; use a newer version of sonde",
			format);
	facts->has_states = facts->has_sleep_stacks = true;
	facts->start_time = json_number_value(json_object_get(header, "time"));
	facts->rate = member_count(header, "rate");
	facts->backend = profile_text(reader->profile, member_text(header, "backend"));
	return NULL;
}

/* Whether the line is plainly a state, a stack, a frame or a wait, as the bulk of them are. */
static bool is_bulk(const struct recording_lines *lines)
{
	const char *type = lines->text + strlen(TYPE_PREFIX);

	return lines->length > strlen(TYPE_PREFIX) + 6 && lines->text[lines->length - 1] == '\n' &&
	       memcmp(lines->text, TYPE_PREFIX, strlen(TYPE_PREFIX)) == 0 &&
	       (memcmp(type, "state\"", 6) == 0 || memcmp(type, "stack\"", 6) == 0 ||
		memcmp(type, "frame\"", 6) == 0 || memcmp(type, "wait\"", 5) == 0);
}

/* Source lines are recorded last, and the stacks need them first. */
static struct error *read_sources(struct reader *reader)
{
	while (recording_lines_next(&reader->lines) &&
	       !recording_lines_is_too_long(&reader->lines)) {
		if (is_bulk(&reader->lines) ||
		    !memmem(reader->lines.text, reader->lines.length, "\"source\"", 8))
			continue;

		json_auto_t *record = recording_lines_parse(&reader->lines);

		if (strcmp(member_text(record, "type") ?: "", "source") == 0)
			recording_define_source(&reader->tables, record);
	}
	return recording_lines_rewind(&reader->lines);
}

static bool read_time(struct reader *reader, uint64_t us, uint64_t *ns)
{
	if (us > TIME_MAX_US)
		return false;
	*ns = us * NS_PER_US;
	reader->latest = MAX(reader->latest, *ns);
	return true;
}

static void close_span(struct reader *reader, struct recorded_thread *thread, uint64_t end)
{
	struct profile_span *span = &thread->span;

	if (thread->is_open && end > span->start) {
		span->duration = end - span->start;
		profile_add_span(reader->profile, span);
	}
	span->start = MAX(span->start, end);
	thread->is_open = false;
}

static bool read_process(struct reader *reader, const json_t *record)
{
	struct profile_facts *facts = profile_facts(reader->profile);
	const char *arch = member_text(record, "arch");

	reader->first_pid = reader->first_pid ?: member_id(record, "pid");
	if (member_id(record, "pid") == reader->first_pid) {
		facts->title = profile_text(reader->profile, member_text(record, "name"));
		facts->arch = arch ? arch_named(arch) : NULL;
	}
	return true;
}

static bool read_thread(struct reader *reader, const json_t *record)
{
	pid_t pid = member_id(record, "pid"), tid = member_id(record, "tid");

	if (!pid || !tid)
		return false;

	struct recorded_thread *thread =
		map_obtain_u64(&reader->threads, (uint64_t)tid, sizeof(*thread), NULL);
	struct profile_thread *known = profile_thread(reader->profile, pid, tid);

	/* An id can be used again, in another process. */
	if (thread->span.thread && thread->span.thread != known)
		close_span(reader, thread, thread->is_open ? reader->latest : 0);
	thread->span.thread = known;
	profile_name_thread(reader->profile, known, member_text(record, "name") ?: "");
	return true;
}

/* Ends the span that the record's thread is in. NULL if the record is damaged. */
static struct recorded_thread *advance_thread(struct reader *reader, uint64_t tid, uint64_t us)
{
	struct recorded_thread *thread = map_find_u64(&reader->threads, tid);
	uint64_t at;

	if (!thread || !read_time(reader, us, &at))
		return NULL;
	close_span(reader, thread, at);
	return thread;
}

static bool take_state(struct reader *reader, const struct state_line *line)
{
	struct recorded_thread *thread = advance_thread(reader, line->tid, line->time_us);

	if (!thread || !recording_resolve(&reader->tables, line->state, &thread->span))
		return false;
	thread->span.activity = line->state.activity;
	thread->span.is_guessed = line->state.is_guessed;
	thread->is_open = true;
	return true;
}

static bool read_state(struct reader *reader, const json_t *record)
{
	struct state_line line;

	return reader->is_past ||
	       (state_line_from_json(record, &line) && take_state(reader, &line));
}

static bool read_exit(struct reader *reader, const json_t *record)
{
	return advance_thread(reader, member_count(record, "tid"), member_time(record));
}

static bool read_clock(struct reader *reader, const json_t *record)
{
	struct profile_facts *facts = profile_facts(reader->profile);
	uint64_t at;

	if (!read_time(reader, member_time(record), &at))
		return false;
	reader->is_past |= at - MIN(at, DATED_BACK_MAX_NS) > profile_options(reader->profile)->to;
	facts->ticks = member_count(record, "ticks");
	facts->missed_ticks = member_count(record, "missed");
	facts->disturbed = member_count(record, "disturbed");
	return true;
}

static bool read_end(struct reader *reader, const json_t *record)
{
	reader->ended = read_clock(reader, record);
	return reader->ended;
}

static bool read_warning(struct reader *reader, const json_t *record)
{
	const char *code = member_text(record, "code"), *message = member_text(record, "message");

	if (code && message)
		warnings_repeat(profile_warnings(reader->profile),
				(struct warning){ code, message });
	return true;
}

/* The commonest first. A record of a type that isn't here is passed over. */
static const struct record_type {
	const char *name;
	bool (*read)(struct reader *reader, const json_t *record);
	bool (*define)(struct recording_tables *tables, const json_t *record);
} record_types[] = {
	{ "state", .read = read_state },
	{ "stack", .define = recording_define_stack },
	{ "frame", .define = recording_define_frame },
	{ "wait", .define = recording_define_wait },
	{ "module", .define = recording_define_module },
	{ "clock", .read = read_clock },
	{ "thread", .read = read_thread },
	{ "exit", .read = read_exit },
	{ "process", .read = read_process },
	{ "warning", .read = read_warning },
	{ "end", .read = read_end },
};

static bool read_record(struct reader *reader)
{
	struct state_line line;

	if (reader->is_past && is_bulk(&reader->lines))
		return true;
	if (state_line_read(reader->lines.text, &line))
		return take_state(reader, &line);

	json_auto_t *record = recording_lines_parse(&reader->lines);
	const char *name = member_text(record, "type");

	for (size_t i = 0; name && i < ARRAY_SIZE(record_types); i++) {
		const struct record_type *type = &record_types[i];

		if (strcmp(name, type->name) == 0)
			return type->read
				       ? type->read(reader, record)
				       : reader->is_past || type->define(&reader->tables, record);
	}
	return name;
}

static void read_records(struct reader *reader)
{
	struct recording_lines *lines = &reader->lines;
	struct warnings *warnings = profile_warnings(reader->profile);
	bool sound = true;

	recording_lines_next(lines); /* the header */
	while (sound && !reader->ended && recording_lines_next(lines))
		sound = read_record(reader);

	if (!sound && !recording_lines_is_partial(lines))
		warnings_add(
			warnings, WARNING_DAMAGED_RECORDING,
			"line %zu of the recording is damaged, so only the %s before it are shown",
			lines->number, duration_format(reader->latest).text);
	else if (!reader->ended)
		warnings_add(warnings, WARNING_TRUNCATED_RECORDING,
			     "the recording was cut off after %s, or is still being written",
			     duration_format(reader->latest).text);
	else if (recording_lines_next(lines))
		warnings_add(warnings, WARNING_DAMAGED_RECORDING,
			     "the recording ends before line %zu, and what follows is left out",
			     lines->number);
}

struct error *recording_read(struct profile *profile, FILE *stream)
{
	SCOPED(reader_release)
	struct reader reader = { .profile = profile, .tables.profile = profile };
	struct profile_facts *facts = profile_facts(profile);
	struct error *err = recording_lines_open(&reader.lines, stream);

	err = err ?: read_header(&reader);
	err = err ?: read_sources(&reader);
	if (err)
		return err;
	read_records(&reader);
	map_each(struct recorded_thread, thread, &reader.threads)
		close_span(&reader, thread, reader.latest);
	facts->duration = MAX(facts->duration, reader.latest);
	return NULL;
}
