/* Showing what changed. */
#include "output/report/diff.h"

#include "output/report/folded.h"
#include "output/report/page.h"
#include "output/report/report.h"
#include "output/report/stack.h"
#include "output/report/words.h"

#include <math.h>

#define ROWS_USUAL 20

static const char *const side_names[] = { "before", "after" };

static const unsigned char template[] = {
#include "output/diff.inc"
	0
};

/* In microseconds, or events. */
static double amount(const struct difference *difference, double weight)
{
	return difference->views[SIDE_BEFORE]->counts_events ? weight : weight / NS_PER_US;
}

static json_int_t rounded(const struct difference *difference, double weight)
{
	return (json_int_t)MIN(amount(difference, weight) + 0.5, 0x1p62);
}

static struct duration_text format(const struct difference *difference, double weight)
{
	return weight_format(difference->views[SIDE_BEFORE], (uint64_t)MIN(fabs(weight), 0x1p62));
}

/* "  200ms   450ms  +250ms~" */
static void print_change(struct sink *sink, const struct difference *difference,
			 const double weights[SIDE_COUNT])
{
	double change = weights[SIDE_AFTER] - weights[SIDE_BEFORE];
	bool is_noise = difference_is_noise(difference, weights);
	char text[32];

	for (enum side side = 0; side < SIDE_COUNT; side++)
		sink_print(sink, STYLE_PLAIN, " %8s",
			   weights[side] > 0 ? format(difference, weights[side]).text : "-");
	snprintf(text, sizeof(text), "%c%s", change < 0 ? '-' : '+',
		 format(difference, change).text);
	sink_print(sink,
		   is_noise     ? STYLE_DIM
		   : change > 0 ? STYLE_ALARM
				: STYLE_SOURCE,
		   " %8s%c", fabs(change) < 1 ? "0" : text, is_noise ? '~' : ' ');
}

static char *describe_side(const struct difference *difference, enum side side)
{
	const struct view *view = difference->views[side];
	SCOPED(memory_drop) char *source = view_describe_source(view);
	const char *title = view->profile->facts.title;

	return xasprintf("%s%s%s", title ?: "", title ? ": " : "", source);
}

void diff_print_text(struct sink *sink, const struct difference *difference, size_t rows)
{
	SCOPED(memory_drop) char *measure = view_describe_measure(difference->views[SIDE_BEFORE]);
	size_t limit = rows == REPORT_ROWS_DEFAULT ? ROWS_USUAL : rows ?: SIZE_MAX, count = 0;
	bool any_real = !difference_is_noise(difference, difference->whole);

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		SCOPED(memory_drop) char *source = describe_side(difference, side);
		SCOPED(note_list_release)
		struct note_list notes = view_notes(difference->views[side]);

		sink_line(sink, STYLE_HEADING, "%-6s  %s", side_names[side], source);
		vector_each(note, &notes)
			sink_line(sink, STYLE_WARNING, "        note: %s", *note);
	}
	sink_end_line(sink);
	sink_print(sink, STYLE_HEADING, "Largest changes");
	sink_line(sink, STYLE_DIM, ", in %s for each second of a file", measure);
	sink_line(sink, STYLE_DIM, " %8s %8s %8s  %8s %8s %8s   FUNCTION", "SELF", "AFTER",
		  "CHANGE", "TOTAL", "AFTER", "CHANGE");
	vector_each(listed, &difference->ranking) {
		const struct changed_function *function = *listed;

		any_real |= !difference_is_noise(difference, function->self) ||
			    !difference_is_noise(difference, function->total);
		if (count++ >= limit)
			continue;
		print_change(sink, difference, function->self);
		print_change(sink, difference, function->total);
		sink_print(sink, STYLE_PLAIN, "  ");
		sink_print_within(sink, STYLE_FUNCTION, function->name, name_room(sink));
		sink_end_line(sink);
	}
	if (count > limit)
		sink_line(sink, STYLE_DIM, "  ... and %zu more; --top 0 lists all", count - limit);
	sink_pad(sink, 28);
	print_change(sink, difference, difference->whole);
	sink_line(sink, STYLE_HEADING, "  all");
	sink_end_line(sink);
	sink_line(sink, STYLE_DIM, "~ is within the sampling noise%s.",
		  any_real ? "" : ", as every change here is");
}

static void set_weights(const struct difference *difference, json_t *object, const char *kind,
			const double weights[SIDE_COUNT])
{
	bool counts = difference->views[SIDE_BEFORE]->counts_events;
	char key[32];

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		snprintf(key, sizeof(key), "%s_%sus", side_names[side], kind);
		json_object_set_new(object, key,
				    counts ? json_null()
					   : json_integer(rounded(difference, weights[side])));
		snprintf(key, sizeof(key), "%s_%sevents", side_names[side], kind);
		if (counts)
			json_object_set_new(object, key, json_real(weights[side]));
	}
	snprintf(key, sizeof(key), "%snoise", kind);
	json_object_set_new(object, key, json_boolean(difference_is_noise(difference, weights)));
}

void diff_print_json(struct sink *sink, const struct difference *difference)
{
	json_t *functions = json_array(), *total = json_object();
	json_t *document = json_pack("{ss ss}", "format", "sonde.diff/1", "view",
				     view_names[difference->views[SIDE_BEFORE]->kind]);

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct profile *profile = difference->views[side]->profile;

		json_object_set_new(document, side_names[side],
				    json_pack("{so sI}", "title", json_text(profile->facts.title),
					      "duration_us",
					      (json_int_t)(profile_duration(profile) / NS_PER_US)));
	}
	vector_each(function, &difference->ranking) {
		json_t *entry = json_pack("{so}", "function", json_text((*function)->name));

		set_weights(difference, entry, "", (*function)->self);
		set_weights(difference, entry, "total_", (*function)->total);
		json_array_append_new(functions, entry);
	}
	set_weights(difference, total, "", difference->whole);
	json_object_set_new(document, "total", total);
	json_object_set_new(document, "functions", functions);
	json_object_set_new(document, "warnings",
			    json_warnings(difference->views[SIDE_BEFORE]->profile->warnings));
	json_print(sink, document);
}

void diff_print_folded(struct sink *sink, const struct difference *difference)
{
	SCOPED(vector_drop) struct folded_names names = { 0 };

	map_each(const struct changed_path, path, &difference->paths) {
		json_int_t before = rounded(difference, path->self[SIDE_BEFORE]);
		json_int_t after = rounded(difference, path->self[SIDE_AFTER]);

		if (!before && !after)
			continue;
		for (const struct changed_path *at = path; at->function; at = at->caller)
			vector_push(&names, at->function->name);
		folded_print_stack(sink, path->thread, &names);
		sink_line(sink, STYLE_PLAIN, " %lld %lld", (long long)before, (long long)after);
	}
}

void diff_write_html(FILE *file, const struct difference *difference)
{
	const struct view *view = difference->views[SIDE_BEFORE];
	SCOPED(memory_drop) char *measure = view_describe_measure(view);
	json_t *sides = json_array(), *functions = json_array(), *paths = json_array();

	for (enum side side = 0; side < SIDE_COUNT; side++) {
		SCOPED(memory_drop) char *source = describe_side(difference, side);

		json_array_append_new(sides,
				      json_pack("{so sf}", "source", json_text(source), "grain",
						amount(difference, difference->grain[side])));
	}
	map_each(const struct changed_function, function, &difference->functions)
		json_array_append_new(functions, json_text(function->name));
	/* Each is its caller, its function or its thread's name, and its two weights. */
	map_each(const struct changed_path, path, &difference->paths)
		json_array_append_new(paths,
				      json_pack("[I o f f]",
						path->caller ? (json_int_t)path->caller->index : -1,
						path->function ? json_integer(path->function->index)
							       : json_text(path->thread),
						amount(difference, path->self[SIDE_BEFORE]),
						amount(difference, path->self[SIDE_AFTER])));

	const char *rest = page_write_start(file, template);

	page_write_json(file,
			json_pack("{so sb si so so so}", "measure", json_text(measure), "counts",
				  view->counts_events, "deviations", NOISE_DEVIATIONS, "sides",
				  sides, "functions", functions, "paths", paths));
	fputs(rest, file);
}
