/* Spelling types as C and C++ declare them. */
#include "symbols/data/type.h"

#include <inttypes.h>
#include <stdio.h>

/* The most types that one name mentions, since corrupt ones can refer to themselves. */
#define PARTS_MAX 256

/* Stands where a definition belongs. Only qualifiers can come before it. */
#define DEFINITION_MARK "@"

enum defining { DEFINE_NONE, DEFINE_NAMELESS, DEFINE_ANY };

struct speller {
	struct catalog *catalog;
	int parts;
	enum defining defining;
	const struct type *defined;
};

/* A declaration grows outwards from its declarator, which each of these takes over. */
static char *spell(struct speller *speller, const struct type *type, char *declarator);

static char *declare(const char *keyword, const char *name, char *declarator)
{
	return reconcat(declarator, keyword, name, *declarator ? " " : "", declarator, NULL);
}

static char *spell_alias(struct speller *speller, const struct type *type, char *declarator)
{
	Dwarf_Die alias = type->alias;
	int tag = dwarf_tag(&alias);
	const char *qualifier = tag == DW_TAG_const_type      ? "const"
				: tag == DW_TAG_volatile_type ? "volatile"
				: tag == DW_TAG_atomic_type   ? "_Atomic"
							      : "restrict";

	if (tag == DW_TAG_typedef && speller->defining == DEFINE_ANY)
		return spell(speller, type->aliased, declarator);
	if (tag == DW_TAG_typedef)
		return declare("", catalog_qualified_name(speller->catalog, &alias) ?: "?",
			       declarator);
	if (type->kind == TYPE_POINTER &&
	    (!type->aliased->aliased || speller->defining == DEFINE_ANY))
		return spell(speller, type->aliased, declare(" ", qualifier, declarator));
	char *rest = spell(speller, type->aliased, declarator);

	/* gcc qualifies both an array and its elements. */
	if (type->kind == TYPE_ARRAY && strncmp(rest, qualifier, strlen(qualifier)) == 0)
		return rest;
	return declare("", qualifier, rest);
}

static char *spell_pointer(struct speller *speller, const struct type *type, char *declarator)
{
	const struct type *target = type->target;
	bool binds_tighter = (!target->aliased || speller->defining == DEFINE_ANY) &&
			     !target->name &&
			     (target->kind == TYPE_ARRAY || target->kind == TYPE_FUNCTION);

	return spell(speller, target,
		     reconcat(declarator, binds_tighter ? "(" : "",
			      type->kind == TYPE_POINTER ? "*" : "&", declarator,
			      binds_tighter ? ")" : "", NULL));
}

static char *spell_function(struct speller *speller, const struct type *type, char *declarator)
{
	Dwarf_Die die = die_origin(type->die);
	const char *separator = "";

	speller->defining = DEFINE_NONE;
	declarator = reconcat(declarator, declarator, "(", NULL);
	die_each_child(child, &die)
	{
		SCOPED(memory_drop) char *parameter = NULL;

		if (dwarf_tag(&child) == DW_TAG_formal_parameter)
			parameter = spell(speller, type_of(speller->catalog, type->module, &child),
					  xstrdup(""));
		else if (dwarf_tag(&child) != DW_TAG_unspecified_parameters)
			continue;
		declarator = reconcat(declarator, declarator, separator, parameter ?: "...", NULL);
		separator = ", ";
	}
	return spell(speller, type->target,
		     reconcat(declarator, declarator, *separator ? ")" : "void)", NULL));
}

static char *spell_array(struct speller *speller, const struct type *type, char *declarator)
{
	char count[24] = "";

	if (type->count != COUNT_UNKNOWN)
		snprintf(count, sizeof(count), "%" PRIu64, type->count);
	return spell(speller, type->target,
		     reconcat(declarator, declarator, "[", count, "]", NULL));
}

static char *spell_named(struct speller *speller, const struct type *type, char *declarator)
{
	Dwarf_Die die = type->die;
	const char *name = catalog_qualified_name(speller->catalog, &die);
	int tag = dwarf_tag(&die);
	const char *keyword = tag == DW_TAG_union_type         ? "union "
			      : tag == DW_TAG_enumeration_type ? "enum "
			      : tag_is_record(tag)             ? "struct "
							       : "";

	if (*keyword && speller->defining >= (name ? DEFINE_ANY : DEFINE_NAMELESS)) {
		speller->defined = type_complete(speller->catalog, type);
		return declare("", DEFINITION_MARK, declarator);
	}
	return declare(!name || die_is_c(&die) ? keyword : "", name ?: "{...}", declarator);
}

static char *spell(struct speller *speller, const struct type *type, char *declarator)
{
	if (++speller->parts > PARTS_MAX)
		return declare("", "...", declarator);
	if (type->aliased)
		return spell_alias(speller, type, declarator);
	if (type->name)
		return declare("", type->name, declarator);
	switch (type->kind) {
	case TYPE_POINTER:
	case TYPE_REFERENCE:
		return spell_pointer(speller, type, declarator);
	case TYPE_ARRAY:
		return spell_array(speller, type, declarator);
	case TYPE_FUNCTION:
		return spell_function(speller, type, declarator);
	default:
		return spell_named(speller, type, declarator);
	}
}

const char *type_name(struct catalog *catalog, const struct type *type)
{
	SCOPED(memory_drop)
	char *name = spell(&(struct speller){ .catalog = catalog }, type, xstrdup(""));

	return map_intern(&catalog->texts, name);
}

static struct declaration declaration_of(struct catalog *catalog, const struct type *type,
					 const char *name, enum defining defining)
{
	struct speller speller = { .catalog = catalog, .defining = defining };
	SCOPED(memory_drop) char *text = spell(&speller, type, xstrdup(name));
	char *mark = speller.defined ? strstr(text, DEFINITION_MARK) : NULL;

	if (mark)
		*mark = '\0';
	return (struct declaration){ .before = map_intern(&catalog->texts, text),
				     .after = mark ? map_intern(&catalog->texts, mark + 1) : "",
				     .defined = speller.defined };
}

struct declaration type_declare(struct catalog *catalog, const struct type *type, const char *name)
{
	return declaration_of(catalog, type, name ?: "", DEFINE_NAMELESS);
}

struct declaration type_resolve(struct catalog *catalog, const struct type *type)
{
	return declaration_of(catalog, type, "", DEFINE_ANY);
}

bool type_is_named(struct catalog *catalog, const struct type *type, const char *scope,
		   const char *name)
{
	Dwarf_Die die = type->die;

	if (type->kind != TYPE_RECORD ||
	    strncmp(dwarf_diename(&die) ?: "", name, strlen(name)) != 0)
		return false;
	const char *qualified = catalog_qualified_name(catalog, &die);

	return strncmp(qualified, scope, strlen(scope)) == 0 &&
	       strcmp(qualified + strlen(scope), dwarf_diename(&die)) == 0;
}
