/* The report as one page: page/report.html, with the profile in it as JSON. page/data.js reads it.
 */
#include "output/report/page.h"
#include "output/report/report.h"
#include "output/report/words.h"
#include "output/wait.h"
#include "profile/stalls.h"
#include "runtimes/own_code.h"

#include <inttypes.h>

#define DATA_MARK "@data@"
#define LOCKS_SHOWN 20
#define LOCK_STACKS_SHOWN 5
#define STALLS_SHOWN 50
#define NO_STEP (-1)

static const unsigned char template[] = {
#include "output/report.inc"
	0
};

/* What a stretch of a timeline shows, whichever thread it is on. */
struct cell {
	int64_t step;
	const struct wait *wait;
	uint32_t activity, is_sample;
	size_t index;
};

/* A call path that tells source lines apart. */
struct line_path {
	int64_t caller, function, file, line;
	int64_t index; /* The fields above are the key. */
};

struct page {
	FILE *file;
	struct view *view;
	struct map cells, steps;
	struct map files;         /* the index of each */
	struct map own_functions; /* the names of those that are the last own one of some stack */
	struct line_path **by_stack;
};

const char *page_write_start(FILE *file, const unsigned char *page)
{
	const char *text = (const char *)page, *mark = strstr(text, DATA_MARK);

	fwrite(text, 1, (size_t)(mark - text), file);
	return mark + strlen(DATA_MARK);
}

/* With no "<", nothing can end the script element. */
void page_write_json(FILE *file, json_t *value)
{
	SCOPED(memory_drop) char *text = json_render(value);

	for (const char *at = text; *at; at++)
		if (*at == '<')
			fputs("\\u003c", file);
		else
			putc(*at, file);
}

static void write_member(const struct page *page, const char *key, json_t *value)
{
	fprintf(page->file, "\"%s\":", key);
	page_write_json(page->file, value);
}

static int64_t file_index(struct page *page, const char *file)
{
	bool added = false;
	int64_t *index =
		file ? map_obtain(&page->files, file, strlen(file), sizeof(*index), &added) : NULL;

	if (added)
		*index = (int64_t)map_count(&page->files) - 1;
	return index ? *index : -1;
}

/* Of a stack whose callers have theirs. */
static void add_steps(struct page *page, const struct profile_stack *stack)
{
	SCOPED(vector_drop) VECTOR(struct line_path) calls = { 0 };
	const struct path *path = path_of(&page->view->paths, stack);
	struct line_path *step = stack->caller ? page->by_stack[stack->caller->index] : NULL;

	for (const struct location *at = stack->site->location; at;
	     at = at->caller, path = path->caller)
		vector_push(&calls, (struct line_path){ .function = path->function->index,
							.file = file_index(page, at->file),
							.line = MIN(at->line, INT32_MAX) });
	while (calls.count) {
		struct line_path key = calls.items[--calls.count];
		bool added;

		key.caller = step ? step->index : NO_STEP;
		key.index = (int64_t)map_count(&page->steps);
		step = map_obtain(&page->steps, &key, offsetof(struct line_path, index),
				  sizeof(key), &added);
		if (added)
			*step = key;
	}
	page->by_stack[stack->index] = step;
}

static void note_own_function(struct page *page, const struct profile_stack *stack)
{
	SCOPED(trace_release) struct trace trace = { 0 };

	profile_stack_trace(stack, &trace);

	struct own_frame own = own_code_top(NULL, &trace);

	if (own.is_own && own.location)
		map_obtain_u64(&page->own_functions, (uintptr_t)own.location->function, 0, NULL);
}

static json_int_t step_index(struct page *page, const struct profile_stack *stack)
{
	SCOPED(vector_drop) VECTOR(const struct profile_stack *) unseen = { 0 };

	for (const struct profile_stack *at = stack; at && !page->by_stack[at->index];
	     at = at->caller)
		vector_push(&unseen, at);
	while (unseen.count)
		add_steps(page, unseen.items[--unseen.count]);
	return stack && page->by_stack[stack->index] ? page->by_stack[stack->index]->index
						     : NO_STEP;
}

static size_t cell_index(struct page *page, const struct cost *cost)
{
	struct cell key = { step_index(page, cost->stack), cost->wait, cost->activity,
			    cost->event != NO_EVENT, map_count(&page->cells) };
	bool added;
	struct cell *cell =
		map_obtain(&page->cells, &key, offsetof(struct cell, index), sizeof(*cell), &added);

	if (added) {
		*cell = key;
		note_own_function(page, cost->stack);
	}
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
				      json_pack("[I i b o]", (json_int_t)cell->step, cell->activity,
						cell->is_sample, json_text(wait)));
	}
	return cells;
}

static json_t *functions_json(const struct page *page)
{
	json_t *functions = json_array();

	map_each(struct function, function, &page->view->paths.functions) {
		const struct profile_site *site = function->site;
		const char *place = site->is_kernel ? "kernel" : function->location->file;

		if (!place && site->module)
			place = module_path(site->module);
		if (function->in_several_modules)
			place = NULL;
		json_array_append_new(
			functions, json_pack("[o o b]", json_text(function->name), json_text(place),
					     map_find_u64(&page->own_functions,
							  (uintptr_t)function->name) != NULL));
	}
	return functions;
}

static json_t *files_json(const struct page *page)
{
	json_t *files = json_array();

	map_each(const int64_t, index, &page->files)
		json_array_append_new(files, json_text(map_key(index, NULL)));
	return files;
}

static void write_paths(const struct page *page)
{
	fputs("\"paths\":[", page->file);
	map_each(const struct line_path, step, &page->steps)
		fprintf(page->file, "%s%" PRId64 ",%" PRId64 ",%" PRId64 ",%" PRId64,
			step->index ? "," : "", step->caller, step->function, step->file,
			step->line);
	fputs("]", page->file);
}

/* The shares are by thread, and have one call path and one activity. */
static json_t *doing_json(struct page *page, const struct share *shares, size_t count)
{
	const struct share *chief = shares;
	json_t *threads = json_array();
	uint64_t weight = 0;

	for (const struct share *share = shares; share < shares + count; share++) {
		const struct profile_thread *thread = share->cost->thread;

		weight += share->weight;
		chief = share->weight > chief->weight ? share : chief;
		if (share == shares || thread != share[-1].cost->thread)
			json_array_append_new(threads, json_pack("{si so}", "tid", thread->tid,
								 "name", json_text(thread->name)));
	}

	const struct cost *cost = chief->cost;
	const struct function *own = own_function(page->view, cost->stack);
	SCOPED(memory_drop) char *wait = cost->wait ? wait_describe_action(cost->wait) : NULL;

	return json_pack("{sI so si so so sI}", "path", step_index(page, cost->stack), "own",
			 json_text(own ? own->name : NULL), "state", cost->activity, "wait",
			 json_text(wait), "threads", threads, "time",
			 (json_int_t)(weight / NS_PER_US));
}

static json_t *cost_json(struct page *page, const struct cost *cost)
{
	return cost ? doing_json(page, &(struct share){ .cost = cost }, 1) : json_null();
}

static json_t *stalls_json(struct page *page)
{
	SCOPED(vector_drop) struct stall_list stalls = stalls_find(page->view, STALLS_SHOWN);
	json_t *list = json_array();

	vector_each(stall, &stalls)
		json_array_append_new(
			list, json_pack("{sI sI sb so so}", "start",
					(json_int_t)page_time(page, stall->start), "length",
					(json_int_t)(stall->duration / NS_PER_US), "ofLoop",
					stall->is_of_loop, "stalled", cost_json(page, stall->cost),
					"holder", cost_json(page, stall->holder)));
	return list;
}

static json_t *lock_stacks_json(struct page *page, const struct stack_ranking *ranking)
{
	json_t *stacks = json_array();

	for (size_t i = 0; i < MIN(ranking->count, LOCK_STACKS_SHOWN); i++)
		json_array_append_new(stacks, doing_json(page, ranking->items[i].shares,
							 ranking->items[i].share_count));
	return stacks;
}

static json_t *locks_json(struct page *page)
{
	SCOPED(contention_release) struct contention locks = contention_find(page->view);
	json_t *list = json_array();

	for (size_t i = 0; i < MIN(locks.count, LOCKS_SHOWN); i++) {
		const struct contended_lock *lock = &locks.items[i];
		SCOPED(memory_drop) char *name = wait_name_object(lock->wait);
		SCOPED(memory_drop) char *others = lock_describe_other_holders(lock);

		json_array_append_new(list,
				      json_pack("{so so sI sI so so}", "name", json_text(name),
						"others", json_text(others), "lost",
						(json_int_t)(lock->lost / NS_PER_US), "threads",
						(json_int_t)lock->waiter_count, "waiting",
						lock_stacks_json(page, &lock->waiting), "holding",
						lock_stacks_json(page, &lock->holding)));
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
	struct page page = {
		.file = file,
		.view = view,
		.by_stack = xcalloc(map_count(&view->profile->stacks.stacks),
				    sizeof(struct line_path *)),
	};

	fputs("{", file);
	write_member(&page, "about", about_json(view, opening));
	fputs(",\n", file);
	write_member(&page, "locks", locks_json(&page));
	fputs(",\n", file);
	write_member(&page, "stalls", stalls_json(&page));
	fputs(",\n", file);
	write_threads(&page);
	fputs(",\n", file);
	write_member(&page, "cells", cells_json(&page));
	fputs(",\n", file);
	write_member(&page, "functions", functions_json(&page));
	fputs(",\n", file);
	write_member(&page, "files", files_json(&page));
	fputs(",\n", file);
	write_paths(&page);
	fputs("}", file);
	map_free(&page.cells);
	map_free(&page.steps);
	map_free(&page.files);
	map_free(&page.own_functions);
	free(page.by_stack);
}

struct error *report_write_html(FILE *file, struct view *view)
{
	struct profile *profile = view->profile;
	bool has_all = profile->facts.has_states && !view->counts_events;
	SCOPED(view_release) struct view whole;
	struct error *err = view_build(
		profile, has_all ? VIEW_WALL : VIEW_ON,
		view->event == NO_EVENT ? NULL : profile->events.items[view->event].name, &whole);

	if (err)
		return err;

	const char *rest = page_write_start(file, template);

	write_data(file, &whole, view->kind);
	fputs(rest, file);
	return NULL;
}
