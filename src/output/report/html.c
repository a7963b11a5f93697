/* The report as one page: page/report.html, with the profile in it as JSON. page/data.js reads it.
 */
#include "output/report/report.h"
#include "output/report/words.h"
#include "output/wait.h"
#include "profile/contention.h"

#include <inttypes.h>

#define DATA_MARK "@data@"
#define LOCKS_SHOWN 20
#define LOCK_STACKS_SHOWN 5

static const unsigned char template[] = {
#include "output/page.inc"
	0
};

/* What a stretch of a timeline shows, whichever thread it is on. */
struct cell {
	const struct path *path;
	const struct wait *wait;
	uint32_t activity, is_sample;
	size_t index;
};

struct page {
	FILE *file;
	struct view *view;
	struct map cells;
};

/* Writes "key":value, and releases value. With no "<", nothing can end the script element. */
static void write_member(const struct page *page, const char *key, json_t *value)
{
	SCOPED(memory_drop) char *text = json_render(value);

	fprintf(page->file, "\"%s\":", key);
	for (const char *at = text; *at; at++)
		if (*at == '<')
			fputs("\\u003c", page->file);
		else
			putc(*at, page->file);
}

static json_int_t path_index(const struct path *path)
{
	return path ? (json_int_t)path->index : -1;
}

static size_t cell_index(struct page *page, const struct cost *cost)
{
	struct cell key = { path_of(&page->view->paths, cost->stack), cost->wait, cost->activity,
			    cost->event != NO_EVENT, map_count(&page->cells) };
	bool added;
	struct cell *cell =
		map_obtain(&page->cells, &key, offsetof(struct cell, index), sizeof(*cell), &added);

	if (added)
		*cell = key;
	return cell->index;
}

static int64_t page_time(const struct page *page, uint64_t ns)
{
	return (int64_t)((ns - page->view->profile->options.from + NS_PER_US / 2) / NS_PER_US);
}

/* Each span is the gap before it, its length and its cell; times are in microseconds. */
static void write_spans(struct page *page, const struct profile_thread *thread)
{
	const char *comma = "";
	int64_t last = 0;

	vector_each(span, &thread->spans) {
		int64_t start = page_time(page, span->start);
		int64_t end = page_time(page, span->start + span->amount);

		if (start == end)
			continue;
		fprintf(page->file, "%s%" PRId64 ",%" PRId64 ",%zu", comma, start - last,
			end - start, cell_index(page, span->cost));
		comma = ",";
		last = end;
	}
}

/* Each sample is the time since the one before, its weight and its cell. */
static void write_samples(struct page *page, const struct profile_thread *thread)
{
	double unit = page->view->counts_events ? 1 : NS_PER_US;
	const char *comma = "";
	int64_t last = 0;

	vector_each(sample, &thread->samples) {
		int64_t time = MAX(page_time(page, sample->start), last);

		if (sample->cost->event != page->view->event)
			continue;
		fprintf(page->file, "%s%" PRId64 ",%.5g,%zu", comma, time - last,
			view_weigh(page->view, sample->cost, sample->amount) / unit,
			cell_index(page, sample->cost));
		comma = ",";
		last = time;
	}
}

static void write_threads(struct page *page)
{
	fputs("\"threads\":[", page->file);
	vector_each(row, &page->view->threads) {
		const struct profile_thread *thread = row->thread;

		fprintf(page->file, "%s{\"pid\":%d,\"tid\":%d,\"unsampled\":%.6g,",
			row == page->view->threads.items ? "" : ",\n", thread->pid, thread->tid,
			row->unsampled_scale);
		write_member(page, "name", json_text(thread->name));
		fputs(",\"spans\":[", page->file);
		write_spans(page, thread);
		fputs("],\"samples\":[", page->file);
		write_samples(page, thread);
		fputs("]}", page->file);
	}
	fputs("]", page->file);
}

static json_t *cells_json(const struct page *page)
{
	json_t *cells = json_array();

	map_each(struct cell, cell, &page->cells) {
		SCOPED(memory_drop) char *wait = cell->wait ? wait_describe(cell->wait) : NULL;

		json_array_append_new(cells,
				      json_pack("[I i b o]", path_index(cell->path), cell->activity,
						cell->is_sample, json_text(wait)));
	}
	return cells;
}

static json_t *functions_json(const struct path_table *paths)
{
	json_t *functions = json_array();

	map_each(struct function, function, &paths->functions) {
		const struct profile_site *site = function->site;
		const char *place = site->is_kernel ? "kernel" : function->location->file;

		if (!place && site->module)
			place = module_path(site->module);
		if (function->in_several_modules)
			place = NULL;
		json_array_append_new(
			functions, json_pack("[o o]", json_text(function->name), json_text(place)));
	}
	return functions;
}

static void write_paths(const struct page *page)
{
	fputs("\"paths\":[", page->file);
	map_each(struct path, path, &page->view->paths.paths)
		fprintf(page->file, "%s%lld,%" PRIu32, path->index ? "," : "",
			(long long)path_index(path->caller), path->function->index);
	fputs("]", page->file);
}

static json_t *lock_stacks_json(struct view *view, const struct stack_ranking *ranking)
{
	json_t *stacks = json_array();

	for (size_t i = 0; i < MIN(ranking->count, LOCK_STACKS_SHOWN); i++) {
		const struct ranked_stack *stack = &ranking->items[i];
		const struct function *own = own_function(view, stack->shares->cost->stack);

		json_array_append_new(stacks,
				      json_pack("{sI so si sI}", "path", path_index(stack->path),
						"own", json_text(own ? own->name : NULL), "state",
						stack->activity, "time",
						(json_int_t)(stack->weight / NS_PER_US)));
	}
	return stacks;
}

static json_t *locks_json(struct view *view)
{
	SCOPED(contention_release) struct contention locks = contention_find(view);
	json_t *list = json_array();

	for (size_t i = 0; i < MIN(locks.count, LOCKS_SHOWN); i++) {
		const struct contended_lock *lock = &locks.items[i];
		SCOPED(memory_drop) char *name = wait_name_object(lock->wait);

		json_array_append_new(list,
				      json_pack("{so sI sI so so}", "name", json_text(name), "lost",
						(json_int_t)(lock->lost / NS_PER_US), "threads",
						(json_int_t)lock->waiter_count, "waiting",
						lock_stacks_json(view, &lock->waiting), "holding",
						lock_stacks_json(view, &lock->holding)));
	}
	return list;
}

static json_t *about_json(const struct view *view, enum view_kind opening)
{
	const struct profile *profile = view->profile;
	SCOPED(memory_drop) char *source = view_describe_source(view);
	SCOPED(memory_drop) char *measure = view_describe_measure(view);
	SCOPED(note_list_release) struct note_list notes = view_notes(view);
	json_t *texts = json_array(), *views = json_array();

	vector_each(note, &notes)
		json_array_append_new(texts, json_text(*note));
	vector_each(warning, &profile->warnings->list)
		if (!warning_is(warning, WARNING_MISSED_TICKS)) /* which a note has said */
			json_array_append_new(texts, json_text(warning->message));
	for (enum view_kind kind = 0; kind < VIEW_COUNT; kind++) {
		const char *obstacle = view->counts_events && kind != VIEW_ON
					       ? "the event that is shown does not measure time"
					       : view_obstacle(profile, kind);

		json_array_append_new(views, json_pack("{ss si so}", "name", view_names[kind],
						       "states", view_activities(kind), "obstacle",
						       json_text(obstacle)));
	}
	return json_pack("{so so so so ss so so sI sI}", "title", json_text(profile->facts.title),
			 "source", json_text(source), "notes", texts, "views", views, "view",
			 view_names[opening], "event",
			 json_text(view->counts_events ? measure : NULL), "started",
			 json_real(profile->facts.start_time) ?: json_null(), "from",
			 (json_int_t)(profile->options.from / NS_PER_US), "duration",
			 (json_int_t)(profile_duration(profile) / NS_PER_US) + 1);
}

static void write_data(FILE *file, struct view *view, enum view_kind opening)
{
	struct page page = { file, view, { 0 } };

	fputs("{", file);
	write_member(&page, "about", about_json(view, opening));
	fputs(",\n", file);
	write_member(&page, "locks", locks_json(view));
	fputs(",\n", file);
	write_threads(&page);
	fputs(",\n", file);
	write_member(&page, "cells", cells_json(&page));
	fputs(",\n", file);
	write_member(&page, "functions", functions_json(&view->paths));
	fputs(",\n", file);
	write_paths(&page);
	fputs("}", file);
	map_free(&page.cells);
}

struct error *report_write_html(FILE *file, struct view *view)
{
	const char *text = (const char *)template, *mark = strstr(text, DATA_MARK);
	struct profile *profile = view->profile;
	bool has_all = profile->facts.has_states && !view->counts_events;
	SCOPED(view_release) struct view whole;
	struct error *err = view_build(
		profile, has_all ? VIEW_WALL : VIEW_ON,
		view->event == NO_EVENT ? NULL : profile->events.items[view->event].name, &whole);

	if (err)
		return err;
	fwrite(text, 1, (size_t)(mark - text), file);
	write_data(file, &whole, view->kind);
	fputs(mark + strlen(DATA_MARK), file);
	return NULL;
}
