/* The table of a unit's functions and inlined calls. */
#include "symbols/names/scopes.h"

#include <dwarf.h>

#define NESTING_MAX 512
#define NO_SCOPE UINT32_MAX

struct scopes {
	VECTOR(struct scope) list;
	struct ranges ranges; /* to positions in list */
};

void ranges_add_die(struct ranges *ranges, Dwarf_Die *die, uint64_t value)
{
	Dwarf_Addr base, start, end;

	for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
		if (!is_discarded_code(start))
			ranges_add(ranges, start, end, value);
}

static bool may_hold_code(int tag)
{
	switch (tag) {
	case DW_TAG_subprogram:
	case DW_TAG_inlined_subroutine:
	case DW_TAG_lexical_block:
	case DW_TAG_try_block:
	case DW_TAG_catch_block:
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type: /* Rust's have methods */
		return true;
	default:
		return false;
	}
}

static uint32_t add_scope(struct scopes *scopes, Dwarf_Die *die, uint32_t parent)
{
	size_t before = scopes->ranges.list.count;
	uint32_t depth = parent == NO_SCOPE ? 0 : scopes->list.items[parent].depth + 1;

	ranges_add_die(&scopes->ranges, die, scopes->list.count);
	/* An inlined call with no code of its own may still hold one that has. */
	if (scopes->ranges.list.count == before && parent == NO_SCOPE)
		return NO_SCOPE;
	vector_push(&scopes->list, (struct scope){ *die, depth, parent });
	return (uint32_t)scopes->list.count - 1;
}

/* *reached only rises, so forged sibling links cannot make the walk visit a DIE twice. */
static void walk(struct scopes *scopes, Dwarf_Die *holder, uint32_t parent, unsigned nesting,
		 const void **reached)
{
	Dwarf_Die die;

	if (nesting > NESTING_MAX || dwarf_child(holder, &die) != 0)
		return;
	do {
		int tag = dwarf_tag(&die);
		uint32_t inner = parent;

		if (die.addr <= *reached)
			return;
		*reached = die.addr;
		if (tag == DW_TAG_subprogram)
			inner = add_scope(scopes, &die, NO_SCOPE);
		else if (tag == DW_TAG_inlined_subroutine && parent != NO_SCOPE)
			inner = add_scope(scopes, &die, parent);
		if (may_hold_code(tag))
			walk(scopes, &die, inner, nesting + 1, reached);
	} while (dwarf_siblingof(&die, &die) == 0);
}

struct scopes *scopes_read(Dwarf_Die *unit)
{
	struct scopes *scopes = xcalloc(1, sizeof(*scopes));
	const void *reached = unit->addr;

	walk(scopes, unit, NO_SCOPE, 0, &reached);
	ranges_sort(&scopes->ranges);
	return scopes;
}

struct scope *scopes_find(const struct scopes *scopes, uint64_t address)
{
	struct scope *best = NULL;

	for (const struct range *range = NULL;
	     (range = ranges_find(&scopes->ranges, address, range));) {
		struct scope *scope = &scopes->list.items[range->value];

		if (!best || scope->depth > best->depth)
			best = scope;
	}
	return best;
}

struct scope *scopes_parent(const struct scopes *scopes, const struct scope *scope)
{
	return scope->parent == NO_SCOPE ? NULL : &scopes->list.items[scope->parent];
}

void scopes_free(struct scopes *scopes)
{
	if (!scopes)
		return;
	vector_free(&scopes->list);
	ranges_free(&scopes->ranges);
	free(scopes);
}
