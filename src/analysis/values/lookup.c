/* What a name means in the frame in focus. */
#include "analysis/values/lookup.h"

#include "analysis/values/thread_local.h"
#include "analysis/values/variable.h"
#include "base/spelling.h"
#include "symbols/names/imports.h"

#define HINT_FRAMES_MAX 100

struct search {
	struct focus *focus;
	enum name_space space;
	const char *name;
	struct meaning *out;
	const struct type *declared; /* the type that the nearest mere declaration gives it */
};

/* The last "::" in name that is outside any template's arguments, or NULL. */
static const char *last_separator(const char *name, size_t length)
{
	int depth = 0;

	for (size_t i = length; i-- > 1;) {
		depth += (name[i] == '>') - (name[i] == '<');
		if (depth == 0 && name[i] == ':' && name[i - 1] == ':')
			return &name[i - 1];
	}
	return NULL;
}

bool function_is_named(const char *function, const char *name)
{
	const char *rest =
		strncmp(function, name, strlen(name)) == 0 ? function + strlen(name) : NULL;

	/* What is declared inside a function has that function's name before its own. */
	return rest && (*rest == '\0' ||
			(*rest == '(' && !strstr(rest, ")::") && !strstr(rest, "const::")));
}

struct symbol_search {
	const char *name;
	char *last_word;
	struct symbol *out;
	bool found;
};

static bool match_demangled(void *context, const struct symbol *symbol)
{
	struct symbol_search *search = context;

	if (symbol->name[0] != '_' || !strstr(symbol->name, search->last_word))
		return true;
	SCOPED(memory_drop) char *name = symbol_demangle(symbol->name);

	search->found =
		name && function_is_named(name, search->name) && !strstr(symbol->name, ".cold");
	if (search->found)
		*search->out = *symbol;
	return !search->found;
}

static bool find_symbol(struct module *module, const char *name, struct symbol *out)
{
	const char *separator = last_separator(name, strcspn(name, "("));
	const char *last = separator ? separator + 2 : name;
	SCOPED(memory_drop) char *last_word = xstrndup(last, strcspn(last, "(<"));
	struct symbol_search search = { .name = name, .last_word = last_word, .out = out };

	if (module_anchor(module, name, out))
		return true;
	module_each_symbol(module, match_demangled, &search);
	return search.found;
}

const struct image *lookup_symbol(struct target *t, const char *name, struct symbol *out)
{
	const struct image *image;

	for (size_t position = 0; (image = target_next_image(t, &position));)
		if (find_symbol(image->module, name, out))
			break;
	return image;
}

static const char *file_of(Dwarf_Die die)
{
	Dwarf_Die origin = die_origin(die), unit;

	return lbasename(dwarf_diename(dwarf_diecu(&origin, &unit, NULL, NULL)) ?: "??");
}

/* gcc describes a second name for a global, such as environ, as it does one that it removed. */
static bool is_alias(const struct image *image, Dwarf_Die *variable, const char *name)
{
	struct symbol symbol;

	return die_flag(variable, DW_AT_external) && !dwarf_hasattr(variable, DW_AT_location) &&
	       module_anchor(image->module, name, &symbol);
}

/* Takes an index's entry, which may be NULL, as the answer unless it only declares the name. */
static bool accept(struct search *search, const struct image *image, const struct named *named)
{
	struct focus *focus = search->focus;

	if (!named)
		return false;
	Dwarf_Die die = named->die, other = named->other;
	int tag = dwarf_tag(&die);
	uint64_t number = 0;

	*search->out = (struct meaning){ .value = value_void(focus) };
	if (tag == DW_TAG_enumerator) {
		die_number(&die, DW_AT_const_value, &number);
		search->out->value = value_from_integer(
			focus, type_decode(focus->catalog, image->module, &other), number);
	} else if (tag != DW_TAG_variable && tag != DW_TAG_member) {
		search->out->type = type_decode(focus->catalog, image->module, &die);
	} else if (named->rank == RANK_DECLARATION || is_alias(image, &die, search->name)) {
		search->declared = search->declared ?: type_of(focus->catalog, image->module, &die);
		return false;
	} else if (named->ambiguous) {
		focus_fail(focus, "both %s and %s have a static %s: write '%s'::%s", file_of(die),
			   file_of(other), search->name, file_of(die), search->name);
	} else {
		search->out->value = variable_in_image(focus, image, &die);
	}
	return true;
}

static void accept_symbol(struct search *search, const struct image *image,
			  const struct symbol *symbol)
{
	struct focus *focus = search->focus;
	const struct type *type =
		search->declared ?: type_basic(focus->catalog, TYPE_UNKNOWN, 0, false);
	uint64_t base = image->bias;
	enum absence absence =
		symbol->type == STT_TLS ? thread_local_block(focus, image, &base) : PRESENT;
	struct frame_scope scope;

	if (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC)
		type = frame_scope_find(image->module, symbol->address, DEPTH_OUTERMOST, &scope)
			       ? type_decode(focus->catalog, image->module, &scope.function)
			       : type_basic(focus->catalog, TYPE_FUNCTION, 1, false);
	uint64_t address =
		variable_bound_address(focus, image, symbol->name, base + symbol->address);

	*search->out = (struct meaning){ .value = absence ? value_absent(type, absence)
							  : value_at(focus, type, address) };
}

static bool search_image(struct search *search, const struct image *image, bool is_near)
{
	struct focus *focus = search->focus;
	const struct named *named =
		catalog_find(focus->catalog, image->module, search->space, search->name);
	struct symbol symbol;
	uint64_t copy;

	if (accept(search, image, named)) {
		/* A name that is mistyped or out of scope often matches some library's static. */
		if (!is_near && (named->rank == RANK_STATIC || named->rank == RANK_CONSTANT))
			warnings_add(focus->target->warnings, WARNING_DISTANT_NAME,
				     "%s was found in %s, which is part of %s", search->name,
				     file_of(named->die), module_file_name(image->module));
		return true;
	}
	if (search->space == NAMES_TAGS || !find_symbol(image->module, search->name, &symbol))
		return false;
	/* The library that a copy came from knows its type. */
	if (!search->declared && import_copy_of(image->module, symbol.name, &copy))
		return false;
	accept_symbol(search, image, &symbol);
	return true;
}

/* first may be NULL. */
static bool search_images(struct search *search, const struct image *first)
{
	struct target *t = search->focus->target;
	const struct image *image;

	if (first && search_image(search, first, true))
		return true;
	for (size_t position = 0; (image = target_next_image(t, &position));)
		if (image != first && search_image(search, image, image == target_main_image(t)))
			return true;
	return false;
}

static bool find_variable(struct frame_scope *scope, const char *name, struct variable *out)
{
	SCOPED(vector_drop) struct variables variables = { 0 };

	frame_scope_variables(scope, &variables);
	vector_each(variable, &variables)
		if (strcmp(variable->name, name) == 0) {
			*out = *variable;
			return true;
		}
	return false;
}

static bool search_frame(struct search *search, const struct image *image,
			 struct frame_scope *scope)
{
	struct focus *focus = search->focus;
	struct meaning *out = search->out;
	struct variable variable;

	*out = (struct meaning){ 0 };
	if (search->space == NAMES_ORDINARY && find_variable(scope, search->name, &variable)) {
		out->value = variable_in_frame(focus, scope, &variable);
		return true;
	}
	for (size_t i = scope->block_count; i-- > 0;) {
		Dwarf_Die block = scope->blocks[i];

		die_follow(&block, DW_AT_abstract_origin, &block);
		if (accept(search, image,
			   catalog_find_in(focus->catalog, &block, search->space, search->name)))
			return true;
	}
	if (search->space == NAMES_TAGS || !find_variable(scope, "this", &variable))
		return false;
	struct value self = variable_in_frame(focus, scope, &variable);

	return self.type->kind == TYPE_POINTER &&
	       value_find_member(focus, value_target(focus, self), search->name, &out->value);
}

/* Looks in the frame's file, and for what that only declares, in the frame's own image first. */
static bool search_unit(struct search *search, const struct image *image, Dwarf_Die *unit)
{
	const struct named *named =
		catalog_find_in(search->focus->catalog, unit, search->space, search->name);

	return accept(search, image, named) || (named && search_images(search, image));
}

/* Tries the name in each namespace or class around the frame's function, from the innermost. */
static bool search_namespaces(struct search *search, const struct image *image,
			      struct frame_scope *scope)
{
	const char *function =
		catalog_qualified_name(search->focus->catalog, &scope->blocks[0]) ?: "";

	for (const char *end = last_separator(function, strlen(function)); end;
	     end = last_separator(function, (size_t)(end - function))) {
		SCOPED(memory_drop)
		char *name = xasprintf("%.*s::%s", (int)(end - function), function, search->name);
		struct search inner = *search;

		inner.name = name;
		if (search_unit(&inner, image, &scope->unit))
			return true;
	}
	return false;
}

/* FUNCTION::NAME, which is a static of that function. */
static bool search_function(struct search *search)
{
	const char *separator = last_separator(search->name, strlen(search->name));
	struct focus *focus = search->focus;
	struct variable variable;
	struct symbol symbol;
	struct frame_scope scope;

	if (!separator)
		return false;
	SCOPED(memory_drop)
	char *function = xstrndup(search->name, (size_t)(separator - search->name));
	const struct image *image = lookup_symbol(focus->target, function, &symbol);

	if (!image || !frame_scope_find(image->module, symbol.address, DEPTH_OUTERMOST, &scope) ||
	    !find_variable(&scope, separator + 2, &variable))
		return false;
	if (!dwarf_hasattr(&variable.die, DW_AT_location))
		variable.die = die_origin(variable.die);
	*search->out = (struct meaning){ .value = variable_in_image(focus, image, &variable.die) };
	if (search->out->value.absence == ABSENT_OPTIMIZED_OUT)
		focus_fail(focus, "%s is not a static variable: select a frame of %s", search->name,
			   function);
	return true;
}

bool lookup_name(struct focus *focus, enum name_space space, const char *name, struct meaning *out)
{
	bool is_global = strncmp(name, "::", 2) == 0;
	struct search search = { focus, space, is_global ? name + 2 : name, out, NULL };
	const struct image *image = NULL;
	struct symbol symbol;
	struct frame_scope scope;

	if (frame_place_scope(&focus->place, &scope))
		image = frame_place_image(&focus->place, focus->target);
	if (image && !is_global &&
	    (search_frame(&search, image, &scope) || search_namespaces(&search, image, &scope)))
		return true;
	if ((image && search_unit(&search, image, &scope.unit)) || search_images(&search, NULL))
		return true;
	if (space == NAMES_TAGS)
		return false;
	image = lookup_symbol(focus->target, search.name, &symbol);
	if (image)
		accept_symbol(&search, image, &symbol);
	return image || search_function(&search);
}

bool lookup_in_file(struct focus *focus, const char *file, const char *name, struct meaning *out)
{
	struct search search = { focus, NAMES_ORDINARY, name, out, NULL };
	const struct image *image;
	Dwarf_Die unit;

	for (size_t position = 0; (image = target_next_image(focus->target, &position));)
		if (catalog_find_unit(image->module, file, &unit) &&
		    search_unit(&search, image, &unit))
			return true;
	return false;
}

void lookup_fail(struct focus *focus, const char *name)
{
	const struct image *main_image = target_main_image(focus->target);
	struct suggestion suggestion = { .typed = name };
	SCOPED(vector_drop) struct variables variables = { 0 };
	struct frame_place place;
	struct variable variable;
	struct frame_scope scope;

	for (size_t number = 0; focus->place.task && number < HINT_FRAMES_MAX &&
				frame_place_find(focus->place.task, number, &place);
	     number++)
		if (frame_place_scope(&place, &scope) && find_variable(&scope, name, &variable))
			focus_fail(focus,
				   "no %s here, but frame %zu (%s) has one: select that frame",
				   name, number, dwarf_diename(&scope.blocks[0]) ?: "??");
	if (frame_place_scope(&focus->place, &scope))
		frame_scope_variables(&scope, &variables);
	vector_each(candidate, &variables)
		suggestion_offer(&suggestion, candidate->name);
	if (main_image && main_image->module)
		map_each(struct named, named, catalog_names(focus->catalog, main_image->module))
			suggestion_offer(&suggestion, map_key(named, NULL));
	if (suggestion.best)
		focus_fail(focus, "nothing is named %s here: did you mean %s?", name,
			   suggestion.best);
	else if (main_image && main_image->module && !module_dwarf(main_image->module))
		focus_fail(focus,
			   "nothing is named %s here, and the program has no debug information: "
			   "build it with -g, or give --debug-dir",
			   name);
	else
		focus_fail(focus, "nothing is named %s here: `locals` lists the frame's variables",
			   name);
}
