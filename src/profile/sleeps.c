/* Telling whether a sleeping thread is idle or blocked. */
#include "profile/sleeps.h"

const struct wait *sleep_from_stack(struct profile *profile, const struct profile_stack *stack)
{
	bool added;
	const struct wait **wait =
		map_obtain_u64(&profile->sleeps, stack->index, sizeof(*wait), &added);

	if (added) {
		SCOPED(trace_release) struct trace trace = { 0 };

		profile_name_sites(profile);
		profile_stack_trace(stack, &trace);
		if (profile->options.symbols == SYMBOLS_NONE)
			trace_name(&trace, SYMBOLS_BASIC);
		struct wait told = wait_from_trace(&trace);

		*wait = profile_wait(profile, &told);
	}
	return *wait;
}

static bool site_has_function(const struct profile_site *site, const char *pattern)
{
	for (const struct location *at = site->location; at; at = at->caller)
		if (function_matches(pattern, at->function))
			return true;
	return false;
}

/* Sets the activity of each site that a pattern names. */
static void mark_sites(struct profile *profile, const char *const *patterns, enum activity activity,
		       enum activity *marks)
{
	for (; patterns && *patterns; patterns++) {
		bool found = false;

		map_each(struct profile_site, site, &profile->stacks.sites)
			if (site_has_function(site, *patterns)) {
				marks[site->index] = activity;
				found = true;
			}
		if (!found)
			warnings_add(profile->warnings, WARNING_NO_SUCH_FUNCTION,
				     "--%s %s changes nothing: no stack has that function",
				     activity_names[activity], *patterns);
	}
}

void sleeps_settle(struct profile *profile)
{
	const struct profile_options *options = &profile->options;
	SCOPED(memory_drop)
	enum activity *marks = xcalloc(map_count(&profile->stacks.sites), sizeof(*marks));

	mark_sites(profile, options->idle, ACTIVITY_IDLE, marks);
	mark_sites(profile, options->blocked, ACTIVITY_BLOCKED, marks);
	map_each(struct cost, cost, &profile->costs) {
		if (cost->activity == ACTIVITY_ON_CPU || cost->activity == ACTIVITY_READY)
			continue;
		/* The innermost function that the user has named decides. */
		for (const struct profile_stack *at = cost->stack; at; at = at->caller)
			if (marks[at->site->index]) {
				cost->activity = marks[at->site->index];
				break;
			}
	}
}
