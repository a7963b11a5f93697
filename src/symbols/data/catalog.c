/* Indexes from names to debugging information entries. */
#include "symbols/data/catalog.h"

struct name_index {
	struct map names[NAMES_TAGS + 1];
};

struct indexer {
	struct catalog *catalog;
	struct name_index *index;
	struct map imported;
};

struct child {
	uint64_t offset;
	Dwarf_Die die;
};

struct children {
	struct child *items;
	size_t count, capacity;
};

void catalog_release(struct catalog *catalog)
{
	map_each(struct name_index, index, &catalog->indexes) {
		map_free(&index->names[NAMES_ORDINARY]);
		map_free(&index->names[NAMES_TAGS]);
	}
	map_each(struct children, children, &catalog->children)
		vector_free(children);
	map_free(&catalog->indexes);
	map_free(&catalog->children);
	map_free(&catalog->types);
	map_free(&catalog->texts);
}

/* Entries don't know their parents, so those are found from above, by offset. */
static const struct child *child_holding(struct catalog *catalog, Dwarf_Die *parent,
					 uint64_t offset)
{
	bool added;
	struct children *children = map_obtain_u64(&catalog->children, (uintptr_t)parent->addr,
						   sizeof(*children), &added);

	if (added)
		die_each_child(child, parent)
			vector_push(children, (struct child){ dwarf_dieoffset(&child), child });
	return vector_floor(children, offset, offset);
}

const char *catalog_qualified_name(struct catalog *catalog, Dwarf_Die *die)
{
	Dwarf_Die origin = die_origin(*die), scope;
	const char *name = dwarf_diename(die);

	if (!name || die_is_c(&origin) || !dwarf_diecu(&origin, &scope, NULL, NULL))
		return name;
	SCOPED(memory_drop) char *text = xstrdup("");

	for (int depth = 0; depth < DIE_DEPTH_MAX; depth++) {
		const struct child *child =
			child_holding(catalog, &scope, dwarf_dieoffset(&origin));

		if (!child || child->die.addr == origin.addr)
			break;
		scope = child->die;
		if (dwarf_tag(&scope) == DW_TAG_subprogram)
			*text = '\0';
		else if (dwarf_diename(&scope))
			text = reconcat(text, text, dwarf_diename(&scope), "::", NULL);
	}
	text = reconcat(text, text, name, NULL);
	return map_intern(&catalog->texts, text);
}

static bool are_rivals(Dwarf_Die *a, Dwarf_Die *b, enum name_rank rank)
{
	if (rank == RANK_STATIC)
		return die_origin(*a).addr != die_origin(*b).addr;
	return rank == RANK_TYPE && tag_is_record(dwarf_tag(a)) && tag_is_record(dwarf_tag(b)) &&
	       dwarf_bytesize(a) != dwarf_bytesize(b);
}

static void add(struct indexer *indexer, enum name_space space, const char *prefix,
		const char *name, struct named named)
{
	if (!name)
		return;
	SCOPED(memory_drop) char *key = concat(prefix, name, NULL);
	struct named *kept =
		map_obtain(&indexer->index->names[space], key, strlen(key), sizeof(*kept), NULL);

	if (named.rank > kept->rank) {
		*kept = named;
	} else if (named.rank == kept->rank && are_rivals(&kept->die, &named.die, named.rank)) {
		kept->other = named.die;
		kept->ambiguous = true;
	}
}

static void add_variable(struct indexer *indexer, const char *prefix, Dwarf_Die *die)
{
	struct named named = { .die = *die, .rank = RANK_CONSTANT };

	if (dwarf_hasattr(die, DW_AT_location))
		named.rank = die_flag(die, DW_AT_external) ? RANK_GLOBAL : RANK_STATIC;
	else if (dwarf_hasattr(die, DW_AT_declaration) && !dwarf_hasattr(die, DW_AT_const_value))
		named.rank = RANK_DECLARATION;
	if (die_origin(*die).addr == die->addr)
		add(indexer, NAMES_ORDINARY, prefix, dwarf_diename(die), named);
	else
		add(indexer, NAMES_ORDINARY, "", catalog_qualified_name(indexer->catalog, die),
		    named);
}

static void add_type(struct indexer *indexer, const char *prefix, Dwarf_Die *die, bool has_tag)
{
	struct named named = { .die = *die, .rank = RANK_TYPE };
	const char *name = dwarf_diename(die);

	if (dwarf_hasattr(die, DW_AT_declaration))
		named.rank = RANK_DECLARATION;
	if (dwarf_hasattr(die, DW_AT_specification)) {
		name = catalog_qualified_name(indexer->catalog, die);
		prefix = "";
	}
	if (has_tag)
		add(indexer, NAMES_TAGS, prefix, name, named);
	if (!has_tag || !die_is_c(die))
		add(indexer, NAMES_ORDINARY, prefix, name, named);
}

static void add_children(struct indexer *indexer, const char *prefix, Dwarf_Die *scope, int depth);

/* Adds what a namespace, a class or an enum holds, under its name. */
static void add_members(struct indexer *indexer, const char *prefix, Dwarf_Die *scope, int depth)
{
	const char *name = dwarf_diename(scope);
	SCOPED(memory_drop) char *inner = concat(prefix, name ?: "", name ? "::" : "", NULL);

	add_children(indexer, inner, scope, depth + 1);
}

static void add_import(struct indexer *indexer, const char *prefix, Dwarf_Die *import, int depth)
{
	Dwarf_Die unit;
	bool added = false;

	if (die_follow(import, DW_AT_import, &unit))
		map_obtain_u64(&indexer->imported, (uintptr_t)unit.addr, 0, &added);
	if (added)
		add_children(indexer, prefix, &unit, depth + 1);
}

static void add_children(struct indexer *indexer, const char *prefix, Dwarf_Die *scope, int depth)
{
	if (depth > DIE_DEPTH_MAX)
		return;
	die_each_child(die, scope)
	{
		switch (dwarf_tag(&die)) {
		case DW_TAG_member:
			if (dwarf_hasattr(&die, DW_AT_declaration))
				add_variable(indexer, prefix, &die);
			break;
		case DW_TAG_variable:
			add_variable(indexer, prefix, &die);
			break;
		case DW_TAG_enumerator:
			add(indexer, NAMES_ORDINARY, prefix, dwarf_diename(&die),
			    (struct named){ .die = die, .rank = RANK_CONSTANT, .other = *scope });
			break;
		case DW_TAG_typedef:
		case DW_TAG_base_type:
			add_type(indexer, prefix, &die, false);
			break;
		case DW_TAG_enumeration_type:
			add_type(indexer, prefix, &die, true);
			if (!die_is_c(&die))
				add_members(indexer, prefix, &die, depth);
			if (!die_flag(&die, DW_AT_enum_class))
				add_children(indexer, prefix, &die, depth + 1);
			break;
		case DW_TAG_structure_type:
		case DW_TAG_class_type:
		case DW_TAG_union_type:
			add_type(indexer, prefix, &die, true);
			/* In C, what is declared inside a struct belongs to the scope around it. */
			if (die_is_c(&die))
				add_children(indexer, prefix, &die, depth + 1);
			else
				add_members(indexer, prefix, &die, depth);
			break;
		case DW_TAG_namespace:
			add_members(indexer, prefix, &die, depth);
			break;
		case DW_TAG_imported_unit:
			add_import(indexer, prefix, &die, depth);
			break;
		}
	}
}

static bool add_unit(void *indexer, Dwarf_Die *unit)
{
	add_children(indexer, "", unit, 0);
	return true;
}

/* Exactly one of module and scope is given. */
static struct name_index *index_of(struct catalog *catalog, struct module *module, Dwarf_Die *scope)
{
	uintptr_t key = scope ? (uintptr_t)scope->addr : (uintptr_t)module;
	bool added;
	struct indexer indexer = {
		.catalog = catalog,
		.index = map_obtain_u64(&catalog->indexes, key, sizeof(struct name_index), &added),
	};

	if (added && scope)
		add_children(&indexer, "", scope, 0);
	else if (added)
		module_each_unit(module, add_unit, &indexer);
	map_free(&indexer.imported);
	return indexer.index;
}

const struct map *catalog_names(struct catalog *catalog, struct module *module)
{
	return &index_of(catalog, module, NULL)->names[NAMES_ORDINARY];
}

const struct named *catalog_find(struct catalog *catalog, struct module *module,
				 enum name_space space, const char *name)
{
	return map_find(&index_of(catalog, module, NULL)->names[space], name, strlen(name));
}

const struct named *catalog_find_in(struct catalog *catalog, Dwarf_Die *scope,
				    enum name_space space, const char *name)
{
	return map_find(&index_of(catalog, NULL, scope)->names[space], name, strlen(name));
}

bool path_ends_with(const char *path, const char *tail)
{
	size_t length = strlen(path), tail_length = strlen(tail);

	if (tail_length > length || strcmp(path + length - tail_length, tail) != 0)
		return false;
	return tail_length == length || path[length - tail_length - 1] == '/';
}

struct unit_search {
	const char *file;
	Dwarf_Die found;
};

static bool match_unit(void *context, Dwarf_Die *unit)
{
	struct unit_search *search = context;

	if (path_ends_with(dwarf_diename(unit) ?: "", search->file))
		search->found = *unit;
	return !search->found.addr;
}

bool catalog_find_unit(struct module *module, const char *file, Dwarf_Die *unit)
{
	struct unit_search search = { .file = file };

	module_each_unit(module, match_unit, &search);
	*unit = search.found;
	return unit->addr;
}
