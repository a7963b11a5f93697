/* The phrases that the text report, the page and annotations share. */
#include "output/report/words.h"

#include "output/sink.h"
#include "output/text.h"

#include <inttypes.h>

#define HOLDERS_NAMED 5

const char *const activity_titles[] = { "on CPU", "ready", "idle", "blocked", "asleep", NULL };

struct duration_text time_format(uint64_t ns)
{
	struct duration_text out;
	double seconds = (double)ns / (double)NS_PER_S;

	if (seconds < 60)
		return duration_format(ns);
	snprintf(out.text, sizeof(out.text), seconds < 100 ? "%.3gs" : "%.0fs", seconds);
	return out;
}

struct duration_text instant_format(uint64_t ns)
{
	struct duration_text out;

	snprintf(out.text, sizeof(out.text), "%.3fs", (double)ns / (double)NS_PER_S);
	return out;
}

struct duration_text weight_format(const struct view *view, uint64_t weight)
{
	struct duration_text out;
	double amount = (double)weight;
	const char *unit = " kMGTPE";

	if (!view->counts_events)
		return time_format(weight);
	for (; amount >= (*unit == ' ' ? 1e5 : 999.5); unit++)
		amount /= 1000;
	snprintf(out.text, sizeof(out.text), *unit == ' ' ? "%.0f" : "%.3g%c", amount, *unit);
	return out;
}

char *view_describe_measure(const struct view *view)
{
	if (view->counts_events)
		return xstrdup(view->profile->events.items[view->event].name);
	return xasprintf("%s time", view_title(view->kind));
}

char *view_describe_source(const struct view *view)
{
	const struct profile *profile = view->profile;
	const struct profile_facts *facts = &profile->facts;
	size_t count = view->threads.count, processes = 0;
	struct text text = { 0 };

	text_add(&text, "%s of %zu thread%s", duration_format(profile_duration(profile)).text,
		 count, plural(count));
	for (size_t i = 0; i < count; i++)
		processes += i == 0 || view->threads.items[i].thread->pid !=
					       view->threads.items[i - 1].thread->pid;
	if (processes > 1)
		text_add(&text, " in %zu processes", processes);
	if (profile_duration(profile) < facts->duration)
		text_add(&text, ", from %s to %s", duration_format(profile->options.from).text,
			 duration_format(profile_end(profile)).text);
	if (view->event != NO_EVENT) {
		const struct profile_event *event = &profile->events.items[view->event];
		uint64_t samples = 0;

		vector_each(row, &view->threads)
			if ((size_t)view->event < row->thread->events.count)
				samples += row->thread->events.items[view->event].samples;
		text_add(&text, ", %" PRIu64 " sample%s of %s", samples, plural(samples),
			 event->name);
	} else if (facts->rate && !facts->is_perf_data) {
		text_add(&text, ", sampled at %" PRIu64 " Hz", facts->rate);
	}
	if (facts->backend)
		text_add(&text, " (%s back end)", facts->backend);
	return text_take(&text);
}

char *lock_describe_other_holders(const struct contended_lock *lock)
{
	size_t count = lock->holder_pids.count;
	struct text text = { 0 };

	if (count == 0)
		return lock->holding.count ? NULL : xstrdup("its holder is not known");
	text_add(&text, "it was held by process%s", plural_es(count));
	for (size_t i = 0; i < MIN(count, HOLDERS_NAMED); i++)
		text_add(&text, "%s %d", i ? "," : "", lock->holder_pids.items[i]);
	if (count > HOLDERS_NAMED)
		text_add(&text, " and %zu more", count - HOLDERS_NAMED);
	text_add(&text, ", in a thread that is not known or was not recorded");
	return text_take(&text);
}

static void note_losses(const struct profile_facts *facts, struct note_list *notes)
{
	if (facts->missed_ticks)
		vector_push(notes,
			    xasprintf("%" PRIu64 " of %" PRIu64
				      " ticks were missed; their time went "
				      "to the ticks beside them",
				      facts->missed_ticks, facts->missed_ticks + facts->ticks));
	if (facts->lost_records)
		vector_push(notes, xasprintf("%" PRIu64 " record%s lost while recording",
					     facts->lost_records,
					     facts->lost_records == 1 ? " was" : "s were"));
	if (facts->disturbed)
		vector_push(notes, xasprintf("sampling disturbed %" PRIu64 " call%s",
					     facts->disturbed, plural(facts->disturbed)));
}

static bool has_stand_in(const struct profile_stack *stack)
{
	while (stack && stack->site->is_kernel)
		stack = stack->caller;
	return stack && stack->site->stands_in;
}

static void note_doubts(const struct view *view, struct note_list *notes)
{
	uint64_t cut = 0, guessed = 0, stood_for = 0, total = view->all.weight;

	vector_each(share, &view->shares) {
		const struct profile_stack *stack = share->cost->stack;

		cut += stack && stack->is_cut ? share->weight : 0;
		guessed += stack && stack->guessed ? share->weight : 0;
		stood_for += has_stand_in(stack) ? share->weight : 0;
	}
	if (percent_of(cut, total) >= 0.05)
		vector_push(notes,
			    xasprintf("%.1f%% is in stacks that end before their outermost frame",
				      percent_of(cut, total)));
	if (percent_of(guessed, total) >= 0.05)
		vector_push(notes, xasprintf("%.1f%% is in stacks with guessed frames",
					     percent_of(guessed, total)));
	if (percent_of(stood_for, total) >= 0.05)
		vector_push(notes, xasprintf("%.1f%% is in library functions that have no name "
					     "here, and goes to the exported one that was called",
					     percent_of(stood_for, total)));
}

struct note_list view_notes(const struct view *view)
{
	const struct profile *profile = view->profile;
	struct note_list notes = { 0 };
	char *others = NULL;

	note_losses(&profile->facts, &notes);
	note_doubts(view, &notes);
	vector_each(event, &profile->events)
		if (event - profile->events.items != view->event && event->total.samples)
			others = reconcat(others,
					  others ?: "--event shows the file's other samples: ",
					  others ? ", " : "", event->name, NULL);
	if (others)
		vector_push(&notes, others);
	return notes;
}

void note_list_release(struct note_list *notes)
{
	vector_each(note, notes)
		free(*note);
	vector_free(notes);
}
