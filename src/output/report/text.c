/* The report as text: stalls, locks, threads, stacks and functions. */
#include "output/report/report.h"
#include "output/report/stack.h"
#include "output/report/words.h"
#include "output/wait.h"
#include "profile/contention.h"
#include "profile/stalls.h"

#define NAME_WIDTH_MAX 32
#define FRAME_INDENT 8
#define STALLS_WEIGHED 10000
#define REPEATS_NAMED 4

struct limits {
	size_t threads, functions, stacks, frames, locks, lock_stacks, stalls, idle_stacks;
	double least_percent; /* of a stack that is worth its many lines */
};

struct report {
	struct sink *sink;
	struct view *view;
	struct limits limits;
};

static void print_title(struct sink *sink, const char *title, const char *detail)
{
	sink_end_line(sink);
	sink_print(sink, STYLE_HEADING, "%s", title);
	sink_line(sink, STYLE_DIM, "%s%s", *detail ? ", " : "", detail);
}

static void print_rest(struct sink *sink, size_t count, size_t limit, const char *noun)
{
	if (count > limit)
		sink_line(sink, STYLE_DIM, "  ... and %zu more %s%s; --top 0 lists all",
			  count - limit, noun, plural(count - limit));
}

/* "  12.5%  1.25s" */
static void print_weight(const struct report *report, uint64_t weight, uint64_t whole)
{
	sink_print(report->sink, STYLE_PLAIN, " %6.1f%% %7s", percent_of(weight, whole),
		   weight_format(report->view, weight).text);
}

static void print_heading(const struct report *report)
{
	const char *title = report->view->profile->facts.title;
	SCOPED(memory_drop) char *source = view_describe_source(report->view);
	SCOPED(note_list_release) struct note_list notes = view_notes(report->view);

	sink_line(report->sink, STYLE_HEADING, "%s%s%s", title ?: "", title ? ": " : "", source);
	vector_each(note, &notes)
		sink_line(report->sink, STYLE_WARNING, "note: %s", *note);
}

/* A bit for each kind of time off the CPU that the table has a column for. */
static unsigned off_cpu_columns(const struct view *view)
{
	const struct profile_facts *facts = &view->profile->facts;
	unsigned columns = facts->has_states ? 1U << ACTIVITY_READY : 0;

	if (facts->has_states && facts->has_sleep_stacks)
		columns |= 1U << ACTIVITY_IDLE | 1U << ACTIVITY_BLOCKED;
	for (int activity = ACTIVITY_IDLE; activity < ACTIVITY_COUNT; activity++)
		if (view->all.time[activity])
			columns |= 1U << activity;
	return columns;
}

static void print_thread_times(const struct report *report, const struct view_thread *row)
{
	const struct view *view = report->view;
	struct sink *sink = report->sink;
	uint64_t on = row->time[ACTIVITY_ON_CPU], off = time_off_cpu(row);
	unsigned columns = off_cpu_columns(view);

	if (view->counts_events)
		print_weight(report, row->weight, view->all.weight);
	if (view->knows_times)
		sink_print(sink, STYLE_PLAIN, " %8s %5.1f%%", time_format(on).text,
			   percent_of(on, columns ? on + off : view->all.time[ACTIVITY_ON_CPU]));
	if (columns)
		sink_print(sink, STYLE_PLAIN, " %8s %5.1f%%", time_format(off).text,
			   percent_of(off, on + off));
	for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (columns & 1U << activity)
			sink_print(sink, row->time[activity] ? activity_style(activity) : STYLE_DIM,
				   " %8s",
				   row->time[activity] ? time_format(row->time[activity]).text
						       : "-");
	sink_end_line(sink);
}

static void print_thread_columns(const struct report *report, size_t name_end)
{
	static const char *const titles[] = { "", "READY", "IDLE", "BLOCKED", "ASLEEP" };
	struct sink *sink = report->sink;
	unsigned columns = off_cpu_columns(report->view);

	sink_print(sink, STYLE_DIM, "%9s  THREAD", "TID");
	sink_pad(sink, name_end);
	if (report->view->counts_events)
		sink_print(sink, STYLE_DIM, " %15s", "EVENTS");
	if (report->view->knows_times)
		sink_print(sink, STYLE_DIM, " %15s", "ON CPU");
	if (columns)
		sink_print(sink, STYLE_DIM, " %15s", "OFF CPU");
	for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (columns & 1U << activity)
			sink_print(sink, STYLE_DIM, " %8s", titles[activity]);
	sink_end_line(sink);
}

/* In the wall view all threads weigh alike, so those that run, and then those held up, lead. */
static int compare_rows(const void *left, const void *right, void *view)
{
	const struct view_thread *a = *(struct view_thread *const *)left;
	const struct view_thread *b = *(struct view_thread *const *)right;

	if (((const struct view *)view)->kind != VIEW_WALL && a->weight != b->weight)
		return COMPARE(b->weight, a->weight);
	if (a->time[ACTIVITY_ON_CPU] != b->time[ACTIVITY_ON_CPU])
		return COMPARE(b->time[ACTIVITY_ON_CPU], a->time[ACTIVITY_ON_CPU]);
	return COMPARE(b->time[ACTIVITY_BLOCKED], a->time[ACTIVITY_BLOCKED]) ?: COMPARE(a, b);
}

static void print_threads(const struct report *report)
{
	struct view *view = report->view;
	struct sink *sink = report->sink;
	SCOPED(vector_drop) VECTOR(const struct view_thread *) rows = { 0 };
	size_t name_width = strlen("THREAD");

	vector_each(row, &view->threads)
		vector_push(&rows, row);
	if (rows.count == 0)
		return;
	qsort_r(rows.items, rows.count, sizeof(*rows.items), compare_rows, view);
	rows.count = MIN(rows.count, report->limits.threads);
	vector_each(row, &rows)
		name_width = MAX(name_width, sink_text_width((*row)->thread->name));
	size_t name_end = 12 + MIN(name_width, NAME_WIDTH_MAX);

	sink_end_line(sink);
	print_thread_columns(report, name_end);
	vector_each(row, &rows) {
		sink_print(sink, STYLE_PLAIN, "%9d  %s", (*row)->thread->tid, (*row)->thread->name);
		sink_pad(sink, name_end);
		print_thread_times(report, *row);
	}
	print_rest(sink, view->threads.count, report->limits.threads, "thread");
	sink_print(sink, STYLE_HEADING, "%9s  all", "");
	sink_pad(sink, name_end);
	print_thread_times(report, &view->all);
}

static void print_function_name(struct sink *sink, const struct function *function)
{
	const struct profile_site *site = function->site;

	sink_print(sink, STYLE_PLAIN, "  ");
	sink_print_within(sink, STYLE_FUNCTION, function->name, name_room(sink));
	if (site->is_kernel && !site->is_nameless)
		sink_print(sink, STYLE_DIM, "  kernel");
	else if (site->module && !site->is_nameless && !function->in_several_modules)
		sink_print(sink, STYLE_DIM, "  %s", module_file_name(site->module));
	sink_end_line(sink);
}

static void print_function_list(const struct report *report, const struct function_ranking *ranking,
				bool by_own)
{
	struct sink *sink = report->sink;
	uint64_t whole = report->view->all.weight;
	size_t count = 0;

	sink_line(sink, STYLE_DIM, " %15s %15s  FUNCTION", by_own ? "OWN" : "SELF", "TOTAL");
	vector_each(row, ranking) {
		uint64_t weight = by_own ? row->own : row->self.weight;

		if (weight == 0 || count++ >= report->limits.functions)
			continue;
		print_weight(report, weight, whole);
		print_weight(report, row->total.weight, whole);
		print_function_name(sink, row->function);
	}
	print_rest(sink, count, report->limits.functions, "function");
}

static void print_functions(const struct report *report, const char *measure)
{
	SCOPED(vector_drop) struct function_ranking ranking = rank_functions(report->view);
	SCOPED(memory_drop) char *detail = xasprintf("by %s", measure);
	uint64_t in_libraries = 0;

	if (ranking.count == 0)
		return;
	print_title(report->sink, "Costliest functions", detail);
	print_function_list(report, &ranking, false);
	rank_by_own_code(report->view, &ranking);
	vector_each(row, &ranking)
		in_libraries += row->own - MIN(row->own, row->self.weight);
	if (percent_of(in_libraries, report->view->all.weight) < 5)
		return;
	print_title(report->sink, "The program's own functions",
		    "each with the libraries and the kernel that it calls");
	print_function_list(report, &ranking, true);
}

static void print_stack_list(const struct report *report, const struct stack_ranking *ranking,
			     uint64_t whole, size_t limit, size_t indent)
{
	struct sink *sink = report->sink;
	size_t shown = 0;
	uint64_t listed = 0;

	vector_each(stack, ranking)
		listed += stack->weight;
	for (; shown < MIN(ranking->count, limit); shown++) {
		const struct ranked_stack *stack = &ranking->items[shown];

		if (shown && percent_of(stack->weight, listed) < report->limits.least_percent)
			break;
		sink_pad(sink, indent);
		print_weight(report, stack->weight, whole);
		sink_print(sink, STYLE_PLAIN, "  ");
		ranked_stack_print_heading(sink, stack);
		ranked_stack_print_frames(sink, stack, indent + FRAME_INDENT,
					  report->limits.frames);
	}
	if (shown < ranking->count)
		sink_pad(sink, indent);
	print_rest(sink, ranking->count, shown, "stack");
}

/* Of those in these activities. */
static void print_stacks(const struct report *report, unsigned activities, size_t limit,
			 const char *title, const char *detail)
{
	struct view *view = report->view;
	SCOPED(vector_drop) VECTOR(struct share) shares = { 0 };

	vector_each(share, &view->shares)
		if (activities & 1U << share->cost->activity)
			vector_push(&shares, *share);
	if (shares.count == 0)
		return;

	SCOPED(vector_drop)
	struct stack_ranking ranking = rank_stacks(&view->paths, shares.items, shares.count);

	print_title(report->sink, title, detail);
	print_stack_list(report, &ranking, view->all.weight, limit, 0);
}

static void print_doing(const struct report *report, const struct cost *cost, size_t indent)
{
	struct ranked_stack stack = { .activity = cost->activity,
				      .shares = &(struct share){ .cost = cost },
				      .share_count = 1 };

	ranked_stack_print_heading(report->sink, &stack);
	ranked_stack_print_frames(report->sink, &stack, indent, report->limits.frames);
}

static bool stalls_are_alike(struct view *view, const struct stall *a, const struct stall *b)
{
	return a->is_of_loop == b->is_of_loop && a->place == b->place &&
	       (a->is_of_loop ||
		path_of(&view->paths, a->cost->stack) == path_of(&view->paths, b->cost->stack));
}

/* Takes them out of the list, by making their duration 0. */
static void print_repeats(const struct report *report, const struct stall_list *stalls,
			  struct stall *first)
{
	struct sink *sink = report->sink;
	size_t count = 0;

	for (struct stall *stall = first + 1; stall < stalls->items + stalls->count; stall++) {
		if (!stall->duration || !stalls_are_alike(report->view, first, stall))
			continue;
		if (count++ < REPEATS_NAMED)
			sink_print(sink, STYLE_DIM, "%s%s at %s",
				   count > 1 ? ", " : "    likewise ",
				   duration_format(stall->duration).text,
				   instant_format(stall->start).text);
		stall->duration = 0;
	}
	if (count > REPEATS_NAMED)
		sink_print(sink, STYLE_DIM, " and %zu more", count - REPEATS_NAMED);
	if (count)
		sink_end_line(sink);
}

static void print_stalls(const struct report *report)
{
	struct sink *sink = report->sink;
	SCOPED(vector_drop) struct stall_list stalls = stalls_find(report->view, STALLS_WEIGHED);
	size_t shown = 0, left = stalls.found - stalls.count;

	if (stalls.count)
		print_title(sink, "Longest stalls", "");
	vector_each(stall, &stalls) {
		left += stall->duration && shown == report->limits.stalls;
		if (!stall->duration || shown == report->limits.stalls)
			continue;
		shown++;
		sink_print(sink, STYLE_ALARM, "  %s", duration_format(stall->duration).text);
		sink_print(sink, STYLE_PLAIN, " at %s%s  ", instant_format(stall->start).text,
			   stall->is_of_loop ? ", of an event loop" : "");
		print_doing(report, stall->cost, FRAME_INDENT);
		if (stall->holder) {
			sink_print(sink, STYLE_DIM, "    meanwhile  ");
			print_doing(report, stall->holder, FRAME_INDENT);
		}
		print_repeats(report, &stalls, stall);
	}
	print_rest(sink, left, 0, "stall");
}

static void print_lock(const struct report *report, const struct contended_lock *lock)
{
	struct sink *sink = report->sink;
	SCOPED(memory_drop) char *name = wait_name_object(lock->wait);

	sink_print(sink, STYLE_ALARM, "  %s", name);
	sink_line(sink, STYLE_PLAIN, ": %s lost by %zu thread%s", time_format(lock->lost).text,
		  lock->waiter_count, plural(lock->waiter_count));
	sink_line(sink, STYLE_DIM, "    waited for in:");
	print_stack_list(report, &lock->waiting, lock->lost, report->limits.lock_stacks, 4);
	if (lock->holding.count) {
		sink_line(sink, STYLE_DIM, "    meanwhile its holder was in:");
		print_stack_list(report, &lock->holding, lock->lost, report->limits.lock_stacks, 4);
	}
	if (lock->holding.count && percent_of(lock->unexplained, lock->lost) >= 0.05) {
		sink_pad(sink, 4);
		print_weight(report, lock->unexplained, lock->lost);
		sink_line(sink, STYLE_DIM, "  with no holder's stack known");
	}

	SCOPED(memory_drop) char *others = lock_describe_other_holders(lock);

	if (others)
		sink_line(sink, STYLE_DIM, "    %s", others);
}

static void print_locks(const struct report *report)
{
	SCOPED(contention_release) struct contention locks = contention_find(report->view);

	if (locks.count)
		print_title(report->sink, "Contended locks", "");
	for (size_t i = 0; i < MIN(locks.count, report->limits.locks); i++)
		print_lock(report, &locks.items[i]);
	print_rest(report->sink, locks.count, report->limits.locks, "lock");
}

static void print_absence(const struct report *report, const char *measure)
{
	const struct view *view = report->view;
	bool can_have_more = !view->profile->facts.has_sleep_stacks;

	sink_end_line(report->sink);
	if (view->all.weight)
		sink_line(report->sink, STYLE_DIM, "The file has no stacks for the %s%s.", measure,
			  can_have_more ? ": " HOW_TO_RECORD_SLEEPS : "");
	else if (view->counts_events)
		sink_line(report->sink, STYLE_DIM, "There are no samples of %s.", measure);
	else
		sink_line(report->sink, STYLE_DIM, "There is no %s.", measure);
}

/* Most threads of most programs wait for work, and would hide the few that matter. */
static void print_idle_hint(const struct report *report)
{
	const struct view *view = report->view;
	double idle = percent_of(view->all.time[ACTIVITY_IDLE], view->all.weight);

	if (view->kind != VIEW_WALL || idle < 50)
		return;
	sink_end_line(report->sink);
	sink_line(
		report->sink, STYLE_DIM,
		"%.1f%% of the time is idle; `report --view on` and `--view blocked` leave it out.",
		idle);
}

static struct limits limits_for(size_t rows)
{
	struct limits usual = { .threads = 50,
				.functions = 15,
				.stacks = 8,
				.frames = 20,
				.locks = 10,
				.lock_stacks = 2,
				.stalls = 3,
				.idle_stacks = 3,
				.least_percent = 1 };
	size_t most = rows ?: SIZE_MAX;

	if (rows == REPORT_ROWS_DEFAULT)
		return usual;
	return (struct limits){ most, most, most, rows ? usual.frames : SIZE_MAX, most, most,
				most, most, 0 };
}

void report_print_text(struct sink *sink, struct view *view, size_t rows)
{
	struct report report = { sink, view, limits_for(rows) };
	SCOPED(memory_drop) char *measure = view_describe_measure(view);
	bool has_stacks = false;

	print_heading(&report);
	if (view_activities(view->kind) & 1U << ACTIVITY_BLOCKED)
		print_stalls(&report);
	print_locks(&report);
	print_threads(&report);
	vector_each(share, &view->shares)
		has_stacks |= share->cost->stack != NULL;
	if (!has_stacks) {
		print_absence(&report, measure);
		return;
	}

	SCOPED(memory_drop) char *detail = xasprintf("by %s", measure);
	unsigned all = view_activities(view->kind), idle = view_activities(VIEW_IDLE);

	if (view->kind != VIEW_WALL && view->kind != VIEW_OFF) {
		print_functions(&report, measure);
		print_stacks(&report, all, report.limits.stacks, "Costliest stacks", detail);
		return;
	}
	print_stacks(&report, all & ~idle, report.limits.stacks, "Costliest stacks",
		     "leaving out the idle ones");
	print_stacks(&report, idle, report.limits.idle_stacks, "Idle stacks", detail);
	print_idle_hint(&report);
	print_functions(&report, measure);
}
