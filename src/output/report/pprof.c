/*
 * The report as a pprof profile. Protocol buffers merge messages that follow one another, so each
 * string, location and sample is written as a profile of its own, and nothing is held back.
 */
#include "output/report/pprof.pb-c.h"
#include "output/report/report.h"
#include "output/report/words.h"

#include <errno.h>
#include <fcntl.h>
#include <zlib.h>

/* Each module gets a range of its own, in which an address is that in its file. */
#define MAPPING_SHIFT 40

struct writer {
	ProtobufCBuffer buffer; /* first, for append_bytes */
	gzFile file;
	const struct view *view;
	struct map texts, mappings, functions, locations; /* to their ids */
};

static void append_bytes(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes)
{
	gzfwrite(bytes, 1, size, ((struct writer *)buffer)->file);
}

static void emit(struct writer *writer, Pprof__Profile part)
{
	part.base = (ProtobufCMessage)PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor);
	pprof__profile__pack_to_buffer(&part, &writer->buffer);
}

/* Numbers the keys from 1, and says whether this one is new. */
static bool take_id(struct map *ids, const void *key, size_t size, uint64_t *id)
{
	bool added;
	uint64_t *slot = map_obtain(ids, key, size, sizeof(*slot), &added);

	if (added)
		*slot = map_count(ids);
	*id = *slot;
	return added;
}

static int64_t text_index(struct writer *writer, const char *text)
{
	uint64_t id;

	text = text ?: "";
	if (take_id(&writer->texts, text, strlen(text), &id)) {
		json_t *valid = json_text(text); /* strict readers refuse other than UTF-8 */
		char *value = (char *)json_string_value(valid);

		emit(writer, (Pprof__Profile){ .n_texts = 1, .texts = &value });
		json_decref(valid);
	}
	return (int64_t)id - 1;
}

static uint64_t mapping_id(struct writer *writer, const struct module *module)
{
	Pprof__Mapping mapping = PPROF__MAPPING__INIT, *item = &mapping;

	if (take_id(&writer->mappings, &module, sizeof(module), &mapping.id)) {
		mapping.start = mapping.id << MAPPING_SHIFT;
		mapping.end = (mapping.id + 1) << MAPPING_SHIFT;
		if (module) {
			mapping.path_text = text_index(writer, module_path(module));
			mapping.build_id_text =
				text_index(writer, build_id_format(module_build_id(module)).text);
		}
		/* Or pprof would name the frames again, from files that it has not verified. */
		mapping.has_functions = mapping.has_files = true;
		mapping.has_lines = mapping.has_inlined_calls = true;
		emit(writer, (Pprof__Profile){ .n_mappings = 1, .mappings = &item });
	}
	return mapping.id;
}

static uint64_t function_id(struct writer *writer, const struct location *location)
{
	Pprof__Function function = PPROF__FUNCTION__INIT, *item = &function;
	const char *key[] = { location->function, location->file };

	if (take_id(&writer->functions, key, sizeof(key), &function.id)) {
		function.name_text = text_index(writer, location->function);
		function.file_text = text_index(writer, location->file);
		emit(writer, (Pprof__Profile){ .n_functions = 1, .functions = &item });
	}
	return function.id;
}

static uint64_t location_id(struct writer *writer, const struct profile_site *site)
{
	Pprof__Location location = PPROF__LOCATION__INIT, *item = &location;
	SCOPED(vector_drop) VECTOR(Pprof__Line) lines = { 0 };
	SCOPED(vector_drop) VECTOR(Pprof__Line *) pointers = { 0 };

	if (!take_id(&writer->locations, &site->index, sizeof(site->index), &location.id))
		return location.id;
	for (const struct location *at = site->location; at; at = at->caller) {
		Pprof__Line line = PPROF__LINE__INIT;

		line.function_id = function_id(writer, at);
		line.number = at->line;
		vector_push(&lines, line);
	}
	vector_each(line, &lines)
		vector_push(&pointers, line);
	location.mapping_id = mapping_id(writer, site->module);
	location.address = location.mapping_id << MAPPING_SHIFT |
			   (site->address & ((UINT64_C(1) << MAPPING_SHIFT) - 1));
	location.lines = pointers.items;
	location.n_lines = pointers.count;
	emit(writer, (Pprof__Profile){ .n_locations = 1, .locations = &item });
	return location.id;
}

static void write_sample(struct writer *writer, const struct share *share)
{
	static const struct location no_stack = { .function = NO_STACK_LABEL };
	static const struct profile_site nowhere = { .location = &no_stack, .index = UINT32_MAX };
	const struct cost *cost = share->cost;
	SCOPED(memory_drop) char *tid = xasprintf("%d", cost->thread->tid);
	SCOPED(memory_drop) char *pid = xasprintf("%d", cost->thread->pid);
	const char *pairs[][2] = {
		{ "thread", cost->thread->name },
		{ "tid", tid },
		{ "pid", pid },
		{ "state", activity_names[cost->activity] },
		{ "wait", cost->wait ? wait_kinds[cost->wait->kind].name : NULL },
		{ "object", cost->wait ? cost->wait->object : NULL },
	};
	Pprof__Label labels[ARRAY_SIZE(pairs)], *pointers[ARRAY_SIZE(pairs)];
	Pprof__Sample sample = PPROF__SAMPLE__INIT, *item = &sample;
	int64_t values[] = { (int64_t)cost->samples, (int64_t)share->weight };
	bool has_counts = writer->view->event != NO_EVENT;
	SCOPED(vector_drop) VECTOR(uint64_t) ids = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
		if (!pairs[i][1])
			continue;
		pprof__label__init(&labels[i]);
		labels[i].key_text = text_index(writer, pairs[i][0]);
		labels[i].value_text = text_index(writer, pairs[i][1]);
		pointers[sample.n_labels++] = &labels[i];
	}
	for (const struct profile_stack *at = cost->stack; at; at = at->caller)
		vector_push(&ids, location_id(writer, at->site));
	if (!cost->stack)
		vector_push(&ids, location_id(writer, &nowhere));
	sample.labels = pointers;
	sample.location_ids = ids.items;
	sample.n_location_ids = ids.count;
	sample.values = values + !has_counts;
	sample.n_values = 1 + has_counts;
	emit(writer, (Pprof__Profile){ .n_samples = 1, .samples = &item });
}

static Pprof__Measure write_measure(struct writer *writer, const char *name, const char *unit)
{
	Pprof__Measure measure = PPROF__MEASURE__INIT, *item = &measure;

	measure.name_text = text_index(writer, name);
	measure.unit_text = text_index(writer, unit);
	emit(writer, (Pprof__Profile){ .n_measures = 1, .measures = &item });
	return measure;
}

static void write_head(struct writer *writer)
{
	static const char *const measure_names[VIEW_COUNT] = { "wall",  "cpu",  "off_cpu",
							       "ready", "idle", "blocked" };
	const struct view *view = writer->view;
	const struct profile *profile = view->profile;
	const struct profile_facts *facts = &profile->facts;
	SCOPED(note_list_release) struct note_list notes = view_notes(view);
	SCOPED(vector_drop) VECTOR(int64_t) comments = { 0 };
	double start = facts->start_time * (double)NS_PER_S + (double)profile->options.from;

	text_index(writer, "");
	if (view->event != NO_EVENT)
		write_measure(writer, "samples", "count");
	Pprof__Measure measure =
		view->counts_events
			? write_measure(writer, profile->events.items[view->event].name, "count")
			: write_measure(writer, measure_names[view->kind], "nanoseconds");

	vector_each(note, &notes)
		vector_push(&comments, text_index(writer, *note));
	emit(writer,
	     (Pprof__Profile){
		     .start_ns = facts->start_time > 0 && start < (double)INT64_MAX ? (int64_t)start
										    : 0,
		     .duration_ns = (int64_t)profile_duration(profile),
		     .period_measure = &measure,
		     .period = facts->rate && !view->counts_events
				       ? (int64_t)(NS_PER_S / facts->rate)
				       : 1,
		     .comment_text = comments.items,
		     .n_comment_text = comments.count,
	     });
}

/* pprof takes the first mapping for the program, whose code is usually a main thread's outermost.
 */
static void write_main_mapping(struct writer *writer)
{
	vector_each(share, &writer->view->shares) {
		const struct profile_stack *stack = share->cost->stack;

		if (!stack || stack->is_cut || share->cost->thread->tid != share->cost->thread->pid)
			continue;
		while (stack->caller)
			stack = stack->caller;
		mapping_id(writer, stack->site->module);
		return;
	}
}

struct error *report_write_pprof(FILE *file, struct view *view)
{
	struct writer writer = {
		.buffer = { append_bytes },
		.file = gzdopen(fcntl(fileno(file), F_DUPFD_CLOEXEC, 0), "wb"),
		.view = view,
	};
	int failure;

	if (!writer.file)
		return error_from_errno(errno, "starting to write");
	write_head(&writer);
	write_main_mapping(&writer);
	vector_each(share, &view->shares)
		write_sample(&writer, share);
	map_free(&writer.texts);
	map_free(&writer.mappings);
	map_free(&writer.functions);
	map_free(&writer.locations);
	gzerror(writer.file, &failure);
	/* A reader that has left wanted no more. */
	if ((gzclose(writer.file) != Z_OK || failure != Z_OK) && errno != EPIPE)
		return error_from_errno(errno, "writing the profile");
	return NULL;
}
