/* Finding the function that a user wants annotated, or the reason that it can't be. */
#include "profile/subject.h"

#include "base/spelling.h"

#include <elf.h>
#include <inttypes.h>

#define NEAR_NAMES_MAX 4

struct candidate {
	struct subject subject;
	bool is_exact; /* its name is just what was typed */
	bool is_seen;  /* in the view */
	uint64_t weight;
};

struct search {
	const struct view *view;
	const struct annotation_request *request;
	struct map modules; /* every one that the profile has a frame in */
	VECTOR(struct candidate) candidates;
	struct module *module; /* whose symbols are being visited */
	struct map names;      /* of the functions that a mistyped name is compared with */
};

static void search_release(struct search *search)
{
	map_free(&search->modules);
	map_free(&search->names);
	vector_free(&search->candidates);
}

static bool symbol_covers(const struct subject *subject, const struct module *module,
			  uint64_t address)
{
	return subject->module && module == subject->module &&
	       address - subject->symbol.address < subject->symbol.size;
}

const struct profile_site *subject_in_stack(const struct subject *subject,
					    const struct profile_stack *stack, bool self_only,
					    const struct location **location)
{
	for (; stack; stack = self_only ? NULL : stack->caller) {
		const struct profile_site *site = stack->site;

		*location = site->location;
		if (!site->named_by_runtime && symbol_covers(subject, site->module, site->address))
			return site;
		for (; !subject->module && *location; *location = (*location)->caller)
			if ((*location)->function == subject->symbol.name &&
			    (*location)->file == subject->file)
				return site;
	}
	return NULL;
}

bool annotates_every_event(const struct view *view, const struct annotation_request *request)
{
	return view->kind == VIEW_ON && view->profile->events.count > 1 && !request->one_event;
}

static bool file_is_wanted(const struct search *search, const char *path)
{
	const char *wanted = search->request->module;

	return !wanted ||
	       (path && (strcmp(wanted, path) == 0 || strcmp(wanted, lbasename(path)) == 0));
}

static bool module_is_wanted(const struct search *search, const struct module *module)
{
	return file_is_wanted(search, module ? module_path(module) : NULL);
}

static bool has_file(const struct module *module)
{
	return module_status(module) != MODULE_MISSING && module_status(module) != MODULE_MISMATCH;
}

static void add_candidate(struct search *search, struct subject subject, const char *name)
{
	bool is_exact = strcmp(name, search->request->function) == 0;

	vector_each(old, &search->candidates)
		if (old->subject.module == subject.module && old->subject.file == subject.file &&
		    old->subject.symbol.address == subject.symbol.address &&
		    (subject.module || old->subject.symbol.name == subject.symbol.name))
			return;
	vector_push(&search->candidates, (struct candidate){ subject, is_exact, false, 0 });
}

/* Copies of one name are told apart by their addresses. */
static bool is_address_of(const char *typed, const struct symbol *symbol)
{
	char *end;

	return strncmp(typed, "0x", 2) == 0 && strtoull(typed, &end, 16) == symbol->address &&
	       !*end;
}

static void consider_address(struct search *search, struct module *module, uint64_t address,
			     const char *source_name)
{
	const char *wanted = search->request->function;
	struct subject subject = { .module = module };

	if (!module_is_wanted(search, module))
		return;
	map_obtain(&search->modules, &module, sizeof(module), 0, NULL);
	if (has_file(module) && module_symbol_at(module, address, &subject.symbol) &&
	    (function_matches(wanted, subject.symbol.name) ||
	     is_address_of(wanted, &subject.symbol) ||
	     (source_name && function_matches(wanted, source_name))))
		add_candidate(search, subject, subject.symbol.name);
}

static void find_among_frames(struct search *search)
{
	const struct profile *profile = search->view->profile;

	map_each(struct profile_site, site, &profile->stacks.sites) {
		if (site->module && !site->named_by_runtime && !site->is_kernel) {
			consider_address(search, site->module, site->address,
					 location_outermost(site->location)->function);
			continue;
		}
		for (const struct location *at = site->location; at; at = at->caller)
			if (at->line && file_is_wanted(search, at->file) &&
			    function_matches(search->request->function, at->function))
				add_candidate(search,
					      (struct subject){ .symbol.name = at->function,
								.file = at->file },
					      at->function);
	}
	map_each(struct run, run, &profile->runs)
		consider_address(search, run->module, run->end, NULL);
}

/* Finds a function by an alias or its mangled name, and one that has no samples. */
static bool consider_symbol(void *context, const struct symbol *symbol)
{
	struct search *search = context;
	struct subject subject = { .module = search->module };

	if (symbol->type != STT_FUNC)
		return true;
	SCOPED(memory_drop) char *demangled = symbol_demangle(symbol->name);
	const char *name = demangled ?: symbol->name;

	if ((function_matches(search->request->function, name) ||
	     strcmp(search->request->function, symbol->name) == 0) &&
	    module_symbol_at(search->module, symbol->address, &subject.symbol))
		add_candidate(search, subject, name);
	map_obtain(&search->names, name, strcspn(name, "(") ?: strlen(name), 0, NULL);
	return true;
}

static void find_among_symbols(struct search *search)
{
	map_each(void, entry, &search->modules) {
		search->module = *(struct module *const *)map_key(entry, NULL);
		if (has_file(search->module))
			module_each_symbol(search->module, consider_symbol, search);
	}
}

static void weigh_candidate(const struct search *search, struct candidate *candidate)
{
	const struct view *view = search->view;
	const struct subject *subject = &candidate->subject;
	bool self_only = search->request->self_only;
	const struct location *location;

	vector_each(share, &view->shares)
		if (subject_in_stack(subject, share->cost->stack, self_only, &location))
			candidate->weight += share->weight;
	candidate->is_seen = candidate->weight > 0;
	if (candidate->is_seen || view->kind != VIEW_ON)
		return;
	map_each(struct run, run, &view->profile->runs)
		candidate->is_seen |=
			run->thread->selected && symbol_covers(subject, run->module, run->end);
	if (annotates_every_event(view, search->request))
		map_each(struct cost, cost, &view->profile->costs)
			candidate->is_seen |=
				cost->samples && cost->thread->selected &&
				subject_in_stack(subject, cost->stack, self_only, &location);
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->is_seen, a->is_seen)
		       ?: COMPARE(b->is_exact, a->is_exact) ?: COMPARE(b->weight, a->weight);
}

static struct error *file_is_unusable(const struct module *module, const char *lead,
				      const char *function)
{
	return error_new(ERROR_NOT_FOUND,
			 "%s%s, %s %s: give the right file with --exe or --sysroot", lead, function,
			 module_path(module),
			 module_status(module) == MODULE_MISSING
				 ? "is missing"
				 : "is not the build that was recorded (build id mismatch)");
}

/* For a function that the profile names, though no symbol that is at hand has its name. */
static struct error *explain_frame(const struct profile_site *site, const struct location *at)
{
	if (site->is_kernel)
		return error_new(ERROR_UNSUPPORTED,
				 "%s is in the kernel, whose code sonde does not read: annotate a "
				 "function that calls into it",
				 at->function);
	if (!site->module || site->named_by_runtime)
		return error_new(ERROR_UNSUPPORTED,
				 "%s is code that a runtime made, and neither its instructions nor "
				 "its lines were recorded",
				 at->function);
	if (!has_file(site->module))
		return file_is_unusable(site->module, "the file that holds ", at->function);
	if (at->caller)
		return error_new(ERROR_NOT_FOUND,
				 "%s ran only inlined into other functions: annotate %s to see it",
				 at->function, location_outermost(at)->function);
	return error_new(ERROR_NOT_FOUND,
			 "%s has no symbol for %s: give its debug file with --debug-dir",
			 module_path(site->module), at->function);
}

static struct error *explain_by_frames(const struct search *search)
{
	map_each(struct profile_site, site, &search->view->profile->stacks.sites)
		for (const struct location *at = site->location; at; at = at->caller)
			if (!site->is_nameless && module_is_wanted(search, site->module) &&
			    function_matches(search->request->function, at->function))
				return explain_frame(site, at);
	return NULL;
}

/* The nearest spelling, then names with samples that hold what was typed, as Queue::pop holds pop.
 */
static char *near_names(struct search *search)
{
	const char *typed = search->request->function;
	struct suggestion suggestion = { .typed = typed };
	SCOPED(map_free) struct map near = { 0 };
	char *text = NULL;

	map_each(struct profile_site, site, &search->view->profile->stacks.sites)
		if (!site->is_nameless && !site->is_kernel)
			suggestion_offer(&suggestion, location_outermost(site->location)->function);
	map_each(void, name, &search->names)
		suggestion_offer(&suggestion, map_key(name, NULL));
	map_intern(&near, suggestion.best);
	map_each(struct profile_site, site, &search->view->profile->stacks.sites) {
		const char *name = location_outermost(site->location)->function;

		if (!site->is_nameless && map_count(&near) < NEAR_NAMES_MAX &&
		    strcasestr(name, typed))
			map_intern(&near, name);
	}
	map_each(void, name, &near)
		text = reconcat(text, text ?: "", text ? " or " : "", map_key(name, NULL), NULL);
	return text;
}

static struct error *explain_absence(struct search *search)
{
	const char *wanted = search->request->function;
	SCOPED(memory_drop) char *near = near_names(search);

	if (search->request->module && map_count(&search->modules) == 0)
		return error_new(ERROR_NOT_FOUND, "no frame is in a file named %s: check --module",
				 search->request->module);
	map_each(void, entry, &search->modules) {
		const struct module *module = *(struct module *const *)map_key(entry, NULL);
		SCOPED(memory_drop)
		char *tail = xasprintf("%s in the files at hand%s%s%s", wanted,
				       near ? " (did you mean " : "", near ?: "", near ? "?)" : "");

		if (!has_file(module) && module_path(module)[0] != '[')
			return file_is_unusable(module, "no function ", tail);
	}
	if (near)
		return error_new(ERROR_NOT_FOUND, "no function %s: did you mean %s?", wanted, near);
	map_each(struct profile_site, site, &search->view->profile->stacks.sites)
		if (site->is_nameless && site->module && module_path(site->module)[0] != '[')
			return error_new(
				ERROR_NOT_FOUND,
				"no function %s has a symbol, and %s is stripped: if it is "
				"there, give the debug file with --debug-dir",
				wanted, module_path(site->module));
	return error_new(ERROR_NOT_FOUND,
			 "no function %s is in the files that were sampled: `sonde report` lists "
			 "those that ran",
			 wanted);
}

static struct error *explain_no_samples(const struct search *search, const struct subject *subject)
{
	const struct view *view = search->view;
	const struct profile_options *options = &view->profile->options;
	const struct location *location;

	map_each(struct cost, cost, &view->profile->costs) {
		if (!cost->thread->selected ||
		    !subject_in_stack(subject, cost->stack, false, &location))
			continue;
		if (view_activities(view->kind) & (1U << cost->activity))
			return error_new(ERROR_NOT_FOUND, "no samples are in %s%s",
					 subject->symbol.name,
					 search->request->self_only
						 ? " itself: leave out --self to count its callees"
						 : " for this event: try another --event");
		return error_new(ERROR_NOT_FOUND,
				 "no samples are in %s in the %s view: try --view wall",
				 subject->symbol.name, view_names[view->kind]);
	}
	return error_new(ERROR_NOT_FOUND, "no samples are in %s: %s", subject->symbol.name,
			 options->threads || options->from || options->to != UINT64_MAX
				 ? "try without --thread, --from and --to"
				 : "record for longer, or while it runs");
}

static void warn_of_other(const struct view *view, const struct subject *other)
{
	struct warnings *warnings = view->profile->warnings;

	if (other->module)
		warnings_add(warnings, WARNING_AMBIGUOUS_FUNCTION,
			     "%s in %s matches too: annotate %#" PRIx64 " to see that one",
			     other->symbol.name, module_path(other->module), other->symbol.address);
	else
		warnings_add(warnings, WARNING_AMBIGUOUS_FUNCTION,
			     "%s in %s matches too: give its full name, or its file as --module",
			     other->symbol.name, other->file ?: "a runtime");
}

struct error *subject_find(const struct view *view, const struct annotation_request *request,
			   struct subject *out)
{
	SCOPED(search_release) struct search search = { .view = view, .request = request };

	find_among_frames(&search);
	if (search.candidates.count == 0)
		find_among_symbols(&search);
	vector_each(candidate, &search.candidates)
		weigh_candidate(&search, candidate);
	vector_sort(&search.candidates, compare_candidates);
	const struct candidate *best = search.candidates.items;

	if (!best)
		return explain_by_frames(&search) ?: explain_absence(&search);
	if (!best->is_seen) {
		const struct location *location;
		bool ran = false;

		map_each(struct profile_stack, stack, &view->profile->stacks.stacks)
			ran |= subject_in_stack(&best->subject, stack, true, &location) != NULL;
		/* A copy that never ran may stand beside an inlined one, or a missing file's, that
		 * did. */
		return (ran ? NULL : explain_by_frames(&search))
			       ?: explain_no_samples(&search, &best->subject);
	}
	vector_each(other, &search.candidates)
		if (other != best && other->is_seen && other - best <= NEAR_NAMES_MAX)
			warn_of_other(view, &other->subject);
	*out = best->subject;
	return NULL;
}
