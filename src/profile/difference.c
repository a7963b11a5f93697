/* Matching two views' call paths by the names of their functions. */
#include "profile/difference.h"

#include "base/duration.h"

#include <math.h>

/* For a file that gives neither a rate nor samples. */
#define GRAIN_DEFAULT_NS NS_PER_MS

/* Less what a compiler or a runtime adds, which differs from one build or run to the next. */
static size_t stable_length(const char *name)
{
	static const char *const suffixes[] = { ".isra.", ".constprop.", ".part.",   ".lto_priv.",
						".llvm.", " [clone ",    "$$Lambda", "/0x0" };
	size_t length = strlen(name);

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);

		if (found && found > name)
			length = MIN(length, (size_t)(found - name));
	}
	return length > 5 && strncmp(name + length - 5, ".cold", 5) == 0 ? length - 5 : length;
}

static struct changed_function *obtain_function(struct difference *difference, const char *name)
{
	bool added;
	struct changed_function *function = map_obtain(
		&difference->functions, name, stable_length(name), sizeof(*function), &added);

	if (added) {
		function->name = map_key(function, NULL);
		function->index = (uint32_t)difference->ranking.count;
		vector_push(&difference->ranking, function);
	}
	return function;
}

static struct changed_path *obtain_path(struct difference *difference, struct changed_path key)
{
	bool added;
	struct changed_path *path =
		map_obtain(&difference->paths, &key, offsetof(struct changed_path, self),
			   sizeof(*path), &added);

	if (added) {
		*path = key;
		path->index = (uint32_t)map_count(&difference->paths) - 1;
	}
	return path;
}

static double seconds_of(const struct view *view)
{
	return (double)profile_duration(view->profile) / (double)NS_PER_S;
}

static void add_view(struct difference *difference, enum side side)
{
	struct view *view = difference->views[side];
	SCOPED(vector_drop) VECTOR(struct changed_function *) calls = { 0 };
	SCOPED(map_free) struct map matched = { 0 };

	vector_each(share, &view->shares) {
		double weight = (double)share->weight / seconds_of(view);
		const char *thread =
			map_intern(&difference->thread_names, share->cost->thread->name);
		struct changed_path *path =
			obtain_path(difference, (struct changed_path){ .thread = thread });

		for (const struct path *at = path_of(&view->paths, share->cost->stack); at;
		     at = at->caller) {
			struct changed_function **function = map_obtain_u64(
				&matched, at->function->index, sizeof(*function), NULL);

			*function = *function ?: obtain_function(difference, at->function->name);
			vector_push(&calls, *function);
		}
		while (calls.count) {
			struct changed_function *function = calls.items[--calls.count];

			/* A recursive function counts once. */
			function->total[side] += function->counted == share ? 0 : weight;
			function->counted = share;
			path = obtain_path(difference, (struct changed_path){ .caller = path,
									      .function = function,
									      .thread = thread });
		}
		if (path->function)
			path->function->self[side] += weight;
		path->self[side] += weight;
		difference->whole[side] += weight;
	}
}

static double grain_of(const struct view *view)
{
	const struct profile_facts *facts = &view->profile->facts;
	double weight = 0, samples = 0;

	vector_each(share, &view->shares) {
		weight += share->cost->samples ? (double)share->weight : 0;
		samples += (double)share->cost->samples;
	}
	if (samples > 0)
		return weight / samples;
	return facts->rate ? (double)NS_PER_S / (double)facts->rate : GRAIN_DEFAULT_NS;
}

static double size_of_change(const double weights[SIDE_COUNT])
{
	return fabs(weights[SIDE_AFTER] - weights[SIDE_BEFORE]);
}

static int compare_changes(const void *left, const void *right)
{
	const struct changed_function *a = *(const struct changed_function *const *)left;
	const struct changed_function *b = *(const struct changed_function *const *)right;

	return COMPARE(size_of_change(b->self), size_of_change(a->self))
		       ?: COMPARE(size_of_change(b->total), size_of_change(a->total))
				  ?: COMPARE(a->index, b->index);
}

static const char *unit_of(const struct view *view)
{
	return view->counts_events ? view->profile->events.items[view->event].name : "time";
}

struct error *difference_find(struct view *before, struct view *after, struct difference *out)
{
	size_t length = strcspn(unit_of(before), ":/");

	if (length != strcspn(unit_of(after), ":/") ||
	    strncmp(unit_of(before), unit_of(after), length) != 0)
		return error_new(ERROR_UNSUPPORTED,
				 "one file measures %s and the other %s; choose with --event",
				 unit_of(before), unit_of(after));
	out->views[SIDE_BEFORE] = before;
	out->views[SIDE_AFTER] = after;
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		if (profile_duration(out->views[side]->profile) == 0)
			return error_new(ERROR_NOT_FOUND, "the %s file covers no time",
					 side == SIDE_BEFORE ? "first" : "second");
		add_view(out, side);
		out->grain[side] = grain_of(out->views[side]) / seconds_of(out->views[side]);
	}
	vector_sort(&out->ranking, compare_changes);
	return NULL;
}

void difference_release(struct difference *difference)
{
	map_free(&difference->functions);
	map_free(&difference->paths);
	map_free(&difference->thread_names);
	vector_free(&difference->ranking);
}

/* A count of samples varies by its square root. */
bool difference_is_noise(const struct difference *difference, const double weights[SIDE_COUNT])
{
	double variance = weights[SIDE_BEFORE] * difference->grain[SIDE_BEFORE] +
			  weights[SIDE_AFTER] * difference->grain[SIDE_AFTER];

	return size_of_change(weights) <= NOISE_DEVIATIONS * sqrt(variance);
}
