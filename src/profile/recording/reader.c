/* Reading a recording into a profile: its header, and its threads' changes of state as spans. */
#include "base/duration.h"
#include "base/names.h"
#include "profile/readers.h"
#include "profile/recording/format.h"
#include "profile/recording/lines.h"
#include "profile/recording/tables.h"

/* Ten years: no sum of a recording's times can overflow. */
#define TIME_MAX_US (UINT64_C(10) * 365 * 24 * 3600 * 1000000)

const char *const recording_state_names[] = { "on", "ready", "idle", "blocked", "asleep", NULL };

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
	facts->has_states = facts->has_sleep_stacks = facts->has_lock_owners = true;
	facts->start_time = json_number_value(json_object_get(header, "time"));
	facts->rate = member_count(header, "rate");
	facts->backend = profile_text(reader->profile, member_text(header, "backend"));
	return NULL;
}

/* Source lines are recorded last, and the stacks need them first. */
static struct error *read_sources(struct reader *reader)
{
	while (recording_lines_next(&reader->lines) &&
	       !recording_lines_is_too_long(&reader->lines)) {
		if (!strstr(reader->lines.text, "\"source\""))
			continue;

		json_auto_t *record = recording_lines_parse(&reader->lines);

		if (strcmp(member_text(record, "type") ?: "", "source") == 0)
			recording_define_source(&reader->tables, record);
	}
	return recording_lines_rewind(&reader->lines);
}

static bool read_time(struct reader *reader, const json_t *record, uint64_t *ns)
{
	const json_t *value = json_object_get(record, "t");
	json_int_t us = json_integer_value(value);

	if (!json_is_integer(value) || us < 0 || (uint64_t)us > TIME_MAX_US)
		return false;
	*ns = (uint64_t)us * NS_PER_US;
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
static struct recorded_thread *advance_thread(struct reader *reader, const json_t *record)
{
	struct recorded_thread *thread =
		map_find_u64(&reader->threads, member_count(record, "tid"));
	uint64_t at;

	if (!thread || !read_time(reader, record, &at))
		return NULL;
	close_span(reader, thread, at);
	return thread;
}

static bool read_state(struct reader *reader, const json_t *record)
{
	int activity = names_find(recording_state_names, member_text(record, "state"));
	struct recorded_thread *thread = activity < 0 ? NULL : advance_thread(reader, record);

	if (!thread || !recording_resolve(&reader->tables, record, &thread->span))
		return false;
	thread->span.activity = (enum activity)activity;
	thread->is_open = true;
	return true;
}

static bool read_exit(struct reader *reader, const json_t *record)
{
	return advance_thread(reader, record);
}

static bool read_clock(struct reader *reader, const json_t *record)
{
	struct profile_facts *facts = profile_facts(reader->profile);
	uint64_t at;

	if (!read_time(reader, record, &at))
		return false;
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
	json_auto_t *record = recording_lines_parse(&reader->lines);
	const char *name = member_text(record, "type");

	for (size_t i = 0; name && i < ARRAY_SIZE(record_types); i++) {
		const struct record_type *type = &record_types[i];

		if (strcmp(name, type->name) == 0)
			return type->read ? type->read(reader, record)
					  : type->define(&reader->tables, record);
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
