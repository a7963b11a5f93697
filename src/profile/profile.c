/* Summing spans, samples and branches as a reader gives them. */
#include "base/duration.h"
#include "base/names.h"
#include "profile/model.h"
#include "profile/sleeps.h"

#include <stdio.h>

/* Over 140 years. No time or count is taken to be more, so that a few of them can be added. */
#define AMOUNT_MAX (UINT64_C(1) << 62)

const char *const activity_names[] = { "on-cpu", "ready", "idle", "blocked", "asleep", NULL };

struct profile *profile_new(const struct profile_options *options, struct module_store *modules,
			    struct warnings *warnings)
{
	struct profile *profile = xcalloc(1, sizeof(*profile));

	profile->options = *options;
	profile->modules = modules;
	profile->warnings = warnings;
	return profile;
}

void profile_free(struct profile *profile)
{
	if (!profile)
		return;
	map_each(struct profile_thread, thread, &profile->threads) {
		vector_free(&thread->events);
		vector_free(&thread->spans);
		vector_free(&thread->samples);
	}
	map_free(&profile->texts);
	map_free(&profile->threads);
	map_free(&profile->only_threads);
	map_free(&profile->waits);
	map_free(&profile->costs);
	map_free(&profile->runs);
	map_free(&profile->sleeps);
	map_free(&profile->stacks.sites);
	stand_ins_release(&profile->stacks.stand_ins);
	map_free(&profile->stacks.stacks);
	vector_free(&profile->events);
	free(profile);
}

struct profile_facts *profile_facts(struct profile *profile)
{
	return &profile->facts;
}

const struct profile_options *profile_options(const struct profile *profile)
{
	return &profile->options;
}

struct module_store *profile_modules(const struct profile *profile)
{
	return profile->modules;
}

struct warnings *profile_warnings(const struct profile *profile)
{
	return profile->warnings;
}

const char *profile_text(struct profile *profile, const char *text)
{
	return map_intern(&profile->texts, text);
}

struct profile_thread *profile_thread(struct profile *profile, pid_t pid, pid_t tid)
{
	bool added;
	struct profile_thread *thread =
		map_obtain_u64(&profile->threads, thread_key(pid, tid), sizeof(*thread), &added);

	if (added) {
		struct profile_thread **only = map_obtain_u64(&profile->only_threads, (uint64_t)pid,
							      sizeof(*only), &added);

		*only = added ? thread : NULL;
		thread->pid = pid;
		thread->tid = tid;
		thread->index = (uint32_t)map_count(&profile->threads) - 1;
	}
	return thread;
}

void profile_name_thread(struct profile *profile, struct profile_thread *thread, const char *name)
{
	if (name && *name)
		thread->name = profile_text(profile, name);
}

char *wait_lasting_text(const struct wait *wait)
{
	static const char *const passing[] = { "timeout_us", "age_us",  "fd", "unread",
					       "unsent",     "backlog", NULL };
	json_auto_t *object = wait_json(wait);
	const char *key;
	json_t *value;
	void *next;

	json_object_foreach_safe(object, next, key, value)
	{
		/* Of all its flags, only this one differs when it is false and when it is absent.
		 */
		bool is_default =
			json_is_null(value) || (json_is_false(value) && strcmp(key, "lock") != 0);

		if (is_default || names_find(passing, key) >= 0)
			json_object_del(object, key);
	}
	return json_is_object(object) ? json_dumps(object, JSON_COMPACT) : NULL;
}

const struct wait *profile_wait(struct profile *profile, const struct wait *wait)
{
	SCOPED(memory_drop) char *text = wait_lasting_text(wait);
	bool added = false;
	struct wait *copy =
		text ? map_obtain(&profile->waits, text, strlen(text), sizeof(*copy), &added)
		     : NULL;

	if (added) {
		json_auto_t *object = json_loads(text, 0, NULL);

		*copy = wait_from_json(object, &profile->texts);
	}
	return copy;
}

static struct cost *add_cost(struct profile *profile, const struct cost *more)
{
	bool added;
	struct cost *cost = map_obtain(&profile->costs, more, offsetof(struct cost, amount),
				       sizeof(*cost), &added);

	if (added) {
		*cost = *more;
	} else {
		cost->amount = MIN(cost->amount + more->amount, AMOUNT_MAX);
		cost->samples += more->samples;
	}
	return cost;
}

static void extend_timeline(struct profile_thread *thread, struct moment span)
{
	struct moment *last = thread->spans.count ? vector_last(&thread->spans) : NULL;

	if (last && last->cost == span.cost && last->start + last->amount == span.start)
		last->amount += span.amount;
	else if (!last || last->start + last->amount <= span.start)
		vector_push(&thread->spans, span);
}

void profile_add_span(struct profile *profile, const struct profile_span *span)
{
	const struct profile_options *options = &profile->options;
	uint64_t end =
		MIN(MIN(span->start, AMOUNT_MAX) + MIN(span->duration, AMOUNT_MAX), AMOUNT_MAX);
	uint64_t start = MAX(span->start, options->from);
	const struct wait *wait = span->wait;
	enum activity activity = span->activity;

	if (activity == ACTIVITY_ASLEEP && span->stack) {
		wait = sleep_from_stack(profile, span->stack);
		activity = wait->idle ? ACTIVITY_IDLE : ACTIVITY_BLOCKED;
	}
	profile->facts.duration = MAX(profile->facts.duration, end);
	end = MIN(end, options->to);
	if (start >= end)
		return;
	const struct cost *cost = add_cost(profile, &(struct cost){
							    .thread = span->thread,
							    .stack = span->stack,
							    .wait = wait,
							    .event = NO_EVENT,
							    .activity = activity,
							    .is_guessed = span->is_guessed,
							    .amount = end - start,
						    });

	if (options->timeline || (options->lock_holders && profile->facts.has_sleep_stacks))
		extend_timeline(span->thread, (struct moment){ start, end - start, cost });
}

int profile_add_event(struct profile *profile, const char *name)
{
	if (profile->events.count == PROFILE_EVENTS_MAX)
		return -1;
	vector_append(&profile->events)->name = profile_text(profile, name ?: "unknown");
	return (int)profile->events.count - 1;
}

bool profile_wants_sample(const struct profile *profile, uint64_t time)
{
	/* A thread may yet take a name that selects it, so only the time rules a sample out. */
	return time >= profile->options.from && time < profile->options.to;
}

static void add_to_total(struct event_total *total, const struct profile_sample *sample)
{
	total->samples++;
	total->period = MIN(total->period + MIN(sample->period, AMOUNT_MAX), AMOUNT_MAX);
	total->duration = MIN(total->duration + MIN(sample->duration, AMOUNT_MAX), AMOUNT_MAX);
}

void profile_add_sample(struct profile *profile, const struct profile_sample *sample)
{
	struct profile_thread *thread = sample->thread;
	size_t event = (size_t)sample->event;
	uint64_t period = MIN(sample->period, AMOUNT_MAX);

	if (event >= profile->events.count || sample->time > AMOUNT_MAX)
		return;
	profile->facts.duration = MAX(profile->facts.duration, sample->time);
	if (!profile_wants_sample(profile, sample->time))
		return;
	while (thread->events.count <= event)
		vector_append(&thread->events);
	add_to_total(&thread->events.items[event], sample);
	add_to_total(&profile->events.items[event].total, sample);
	const struct cost *cost = add_cost(profile, &(struct cost){
							    .thread = thread,
							    .stack = sample->stack,
							    .event = sample->event,
							    .activity = ACTIVITY_ON_CPU,
							    .amount = period,
							    .samples = 1,
						    });

	if (profile->options.timeline)
		vector_push(&thread->samples, (struct moment){ sample->time, period, cost });
}

void profile_add_branches(struct profile *profile, struct profile_thread *thread, uint64_t time,
			  const struct profile_branch *branches, size_t count)
{
	if (!profile->options.branches || !profile_wants_sample(profile, time))
		return;
	for (size_t i = 0; i < count; i++) {
		const struct profile_branch *branch = &branches[i];
		const struct profile_branch *before = i + 1 < count ? branch + 1 : NULL;
		struct run key = { thread, branch->from_module, 0, branch->from, 0, 0 };
		bool added;

		if (!branch->from_module || !branch->cycles)
			continue;
		if (before && before->to_module == branch->from_module &&
		    before->to <= branch->from)
			key.start = before->to;
		struct run *run = map_obtain(&profile->runs, &key, offsetof(struct run, count),
					     sizeof(*run), &added);

		if (added)
			*run = key;
		run->count++;
		run->cycles += branch->cycles;
	}
}

static struct error *select_threads(struct profile *profile)
{
	const char *const *selectors = profile->options.threads;

	map_each(struct profile_thread, thread, &profile->threads) {
		char id[16];

		snprintf(id, sizeof(id), "%d", thread->tid);
		thread->name = thread->name ?: profile_text(profile, id);
		thread->selected = !selectors;
	}
	for (; selectors && *selectors; selectors++) {
		bool found = false;

		map_each(struct profile_thread, thread, &profile->threads)
			if (task_selected(*selectors, thread->tid, thread->name))
				found = thread->selected = true;
		if (!found)
			return error_new(ERROR_NOT_FOUND,
					 "no thread is '%s': a report without --thread lists them",
					 *selectors);
	}
	return NULL;
}

struct error *profile_finish(struct profile *profile)
{
	struct profile_facts *facts = &profile->facts;

	facts->duration = MIN(facts->duration, AMOUNT_MAX);
	if (profile->options.from && profile->options.from >= facts->duration)
		return error_new(ERROR_NOT_FOUND, "it lasts only %s: give an earlier --from",
				 duration_format(facts->duration).text);
	profile_name_sites(profile);
	sleeps_settle(profile);
	return select_threads(profile);
}
