/* Choosing a view that the file can give, and weighing its costs. */
#include "profile/view.h"

#define BIT(activity) (1U << ACTIVITY_##activity)

const char *const view_names[] = { "wall", "on", "off", "ready", "idle", "blocked", NULL };

static const struct {
	const char *title;
	unsigned activities;
} views[VIEW_COUNT] = {
	[VIEW_WALL] = { "wall-clock", BIT(COUNT) - 1 },
	[VIEW_ON] = { "on-CPU", BIT(ON_CPU) },
	[VIEW_OFF] = { "off-CPU", BIT(READY) | BIT(IDLE) | BIT(BLOCKED) | BIT(ASLEEP) },
	[VIEW_READY] = { "ready", BIT(READY) },
	[VIEW_IDLE] = { "idle", BIT(IDLE) | BIT(ASLEEP) },
	[VIEW_BLOCKED] = { "blocked", BIT(BLOCKED) },
};

const char *view_title(enum view_kind kind)
{
	return views[kind].title;
}

unsigned view_activities(enum view_kind kind)
{
	return views[kind].activities;
}

const char *view_obstacle(const struct profile *profile, enum view_kind kind)
{
	const struct profile_facts *facts = &profile->facts;

	if (kind == VIEW_ON || (facts->has_states && facts->has_sleep_stacks))
		return NULL;
	if (!facts->has_states)
		return "the file holds only on-CPU samples: `perf record --switch-events` adds the "
		       "time off the CPU, and for its stacks " HOW_TO_RECORD_SLEEPS;
	if (kind == VIEW_IDLE || kind == VIEW_BLOCKED)
		return "the file has no stacks at its context switches: " HOW_TO_RECORD_SLEEPS;
	return NULL;
}

/* Samples of another kind of event, such as page faults, say nothing of where time went. */
static bool measures_time(const struct profile *profile, const struct profile_event *event)
{
	bool ticks = strstr(event->name, "clock") ||
		     (strstr(event->name, "cycles") && !strstr(event->name, "stalled"));

	return ticks && (event->total.duration || profile->facts.has_states);
}

/* With or without its modifiers: "cycles" is "cycles:u". */
static bool event_matches(const char *wanted, const char *name)
{
	size_t length = strlen(wanted);

	return strncmp(name, wanted, length) == 0 && strchr(":/", name[length]);
}

static struct error *no_such_event(const struct profile *profile, const char *wanted)
{
	SCOPED(memory_drop) char *names = NULL;

	vector_each(event, &profile->events)
		names = reconcat(names, names ?: "", names ? ", " : "", event->name, NULL);
	return error_new(ERROR_NOT_FOUND, "no event is '%s': the file has %s", wanted,
			 names ?: "none, so leave out --event");
}

static struct error *choose_event(struct view *view, const char *wanted)
{
	const struct profile *profile = view->profile;
	int best = 0;

	view->event = NO_EVENT;
	vector_each(event, &profile->events) {
		int merit = event->total.samples ? 1 + measures_time(profile, event) : 0;

		if (wanted)
			merit = event_matches(wanted, event->name) + !strcmp(wanted, event->name);
		if (merit > best) {
			best = merit;
			view->event = (int)(event - profile->events.items);
		}
	}
	return wanted && !best ? no_such_event(profile, wanted) : NULL;
}

static struct error *choose_kind(struct view *view, enum view_kind kind, bool event_was_named)
{
	const struct profile *profile = view->profile;
	bool sampled = view->event != NO_EVENT;
	bool timed = !sampled || measures_time(profile, &profile->events.items[view->event]);

	if (kind == VIEW_DEFAULT) {
		bool fuller =
			profile->facts.has_sleep_stacks ? timed || !event_was_named : !sampled;

		kind = fuller && profile->facts.has_states ? VIEW_WALL : VIEW_ON;
	}
	if (view_obstacle(profile, kind))
		return error_new(ERROR_UNSUPPORTED, "there is no %s view, as %s", view_names[kind],
				 view_obstacle(profile, kind));
	view->kind = kind;
	view->counts_events = !timed && kind == VIEW_ON;
	view->knows_times = timed || profile->facts.has_states;
	if (!timed && !view->counts_events)
		view->event = NO_EVENT;
	return NULL;
}

static int compare_threads(const void *left, const void *right)
{
	const struct profile_thread *a = ((const struct view_thread *)left)->thread;
	const struct profile_thread *b = ((const struct view_thread *)right)->thread;

	return COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
}

static void list_threads(struct view *view)
{
	size_t count = map_count(&view->profile->threads);
	SCOPED(memory_drop) bool *listed = xcalloc(count, sizeof(*listed));

	map_each(struct cost, cost, &view->profile->costs) {
		if (cost->thread->selected && !listed[cost->thread->index])
			vector_append(&view->threads)->thread = cost->thread;
		listed[cost->thread->index] = true;
	}
	vector_sort(&view->threads, compare_threads);
	view->by_thread = xcalloc(count, sizeof(*view->by_thread));
	vector_each(row, &view->threads)
		view->by_thread[row->thread->index] = row;
}

/*
 * Switch events give a thread's time on the CPU exactly, and its samples say where it went. They
 * are scaled down to fit, but never up: what they leave over, such as time in a kernel that was
 * not sampled, stays without a stack.
 */
static void scale_samples(const struct view *view, struct view_thread *row)
{
	const struct profile *profile = view->profile;
	uint64_t *on_cpu = &row->time[ACTIVITY_ON_CPU];

	row->unsampled_scale = !view->counts_events;
	row->event_scale = 1;
	if (view->counts_events || (size_t)view->event >= row->thread->events.count)
		return;
	const struct event_total *all = &profile->events.items[view->event].total;
	double period = (double)row->thread->events.items[view->event].period;

	if (period == 0)
		return;
	double sampled = period * (double)all->duration / (double)all->period;

	if (!profile->facts.has_states)
		*on_cpu = (uint64_t)(sampled + 0.5);
	else if (sampled == 0 || sampled > (double)*on_cpu)
		sampled = (double)*on_cpu;
	row->event_scale = sampled / period;
	row->unsampled_scale = *on_cpu ? MAX(1 - sampled / (double)*on_cpu, 0) : 0;
}

double view_weigh(const struct view *view, const struct cost *cost, uint64_t amount)
{
	const struct view_thread *row = view->by_thread[cost->thread->index];

	if (cost->event != NO_EVENT)
		return cost->event == view->event ? (double)amount * row->event_scale : 0;
	if (cost->activity == ACTIVITY_ON_CPU && !cost->stack)
		return (double)amount * row->unsampled_scale;
	return (double)amount;
}

static void add_share(struct view *view, const struct cost *cost)
{
	struct view_thread *row = view->by_thread[cost->thread->index];

	if (!row || !(view_activities(view->kind) & (1U << cost->activity)))
		return;
	uint64_t weight = (uint64_t)(view_weigh(view, cost, cost->amount) + 0.5);

	if (weight || (cost->samples && cost->event == view->event)) {
		vector_push(&view->shares, (struct share){ cost, weight });
		row->weight += weight;
		row->samples += cost->samples;
	}
}

struct error *view_build(struct profile *profile, enum view_kind kind, const char *event,
			 struct view *out)
{
	*out = (struct view){ .profile = profile };
	struct error *err = choose_event(out, event) ?: choose_kind(out, kind, event);

	if (err)
		return err;
	list_threads(out);
	map_each(struct cost, cost, &profile->costs)
		if (cost->event == NO_EVENT && cost->thread->selected)
			out->by_thread[cost->thread->index]->time[cost->activity] += cost->amount;
	vector_each(row, &out->threads)
		scale_samples(out, row);
	map_each(struct cost, cost, &profile->costs)
		add_share(out, cost);
	vector_each(row, &out->threads) {
		for (int activity = 0; activity < ACTIVITY_COUNT; activity++)
			out->all.time[activity] += row->time[activity];
		out->all.weight += row->weight;
		out->all.samples += row->samples;
	}
	return NULL;
}

void view_release(struct view *view)
{
	vector_free(&view->shares);
	vector_free(&view->threads);
	path_table_free(&view->paths);
	vector_free(&view->own_functions);
	free(view->by_thread);
}
