/* The blocks around an address in code, and the variables that they declare. */
#include "symbols/data/frame_scope.h"

/* A block with no addresses of its own counts as part of the one around it. */
static bool is_transparent(Dwarf_Die *die)
{
	int tag = dwarf_tag(die);

	return tag == DW_TAG_GNU_formal_parameter_pack ||
	       (tag == DW_TAG_lexical_block && !dwarf_hasattr(die, DW_AT_low_pc) &&
		!dwarf_hasattr(die, DW_AT_ranges));
}

static bool inner_block(Dwarf_Die *outer, uint64_t address, int depth, Dwarf_Die *out)
{
	die_each_child(die, outer)
	{
		if (dwarf_tag(&die) == DW_TAG_lexical_block && dwarf_haspc(&die, address) > 0) {
			*out = die;
			return true;
		}
		if (depth < DIE_DEPTH_MAX && is_transparent(&die) &&
		    inner_block(&die, address, depth + 1, out))
			return true;
	}
	return false;
}

/* gcc may split a function and inline a part back, which then stands for the whole. */
static void find_machine_function(Dwarf_Die *function)
{
	SCOPED(memory_drop) Dwarf_Die *holders = NULL;
	int count = dwarf_tag(function) == DW_TAG_subprogram
			    ? 0
			    : dwarf_getscopes_die(function, &holders);

	for (int i = 0; i < count && dwarf_tag(function) != DW_TAG_subprogram; i++)
		*function = holders[i];
}

bool frame_scope_find(struct module *module, uint64_t address, size_t depth,
		      struct frame_scope *out)
{
	size_t count = 0;

	if (!module || !module_unit_at(module, address, &out->unit))
		return false;
	for (; module_scope_at(module, address, count, &out->function); count++)
		if (count <= depth)
			out->blocks[0] = out->function;
	if (count == 0)
		return false;
	find_machine_function(&out->function);
	out->block_count = 1;
	while (out->block_count < DIE_DEPTH_MAX &&
	       inner_block(&out->blocks[out->block_count - 1], address, 0,
			   &out->blocks[out->block_count]))
		out->block_count++;
	return true;
}

bool function_entry(Dwarf_Die *function, uint64_t *address)
{
	Dwarf_Addr base, end;

	return dwarf_entrypc(function, address) == 0 ||
	       dwarf_ranges(function, 0, &base, address, &end) > 0;
}

bool frame_scope_in_prologue(struct frame_scope *scope, uint64_t address)
{
	Dwarf_Line *row = dwarf_getsrc_die(&scope->unit, address);
	Dwarf_Addr entry, row_start;
	bool has_ended;

	return row && function_entry(&scope->function, &entry) &&
	       dwarf_lineaddr(row, &row_start) == 0 && row_start == entry &&
	       dwarf_lineprologueend(row, &has_ended) == 0 && !has_ended;
}

static bool is_listed(const struct variables *list, size_t first, const char *name)
{
	for (size_t i = first; i < list->count; i++)
		if (strcmp(list->items[i].name, name) == 0)
			return true;
	return false;
}

/* The block's own entries start at index first. */
static void add_variables(Dwarf_Die *block, bool inherited, size_t first, int depth,
			  struct variables *out)
{
	die_each_child(die, block)
	{
		int tag = dwarf_tag(&die);
		const char *name = dwarf_diename(&die);

		/* An abstract description has no addresses, so its blocks only seem transparent. */
		if (!inherited && depth < DIE_DEPTH_MAX && is_transparent(&die))
			add_variables(&die, false, first, depth + 1, out);
		if ((tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) || !name ||
		    dwarf_hasattr(&die, DW_AT_declaration) ||
		    (inherited && is_listed(out, first, name)))
			continue;
		vector_push(out, (struct variable){ .die = die,
						    .name = name,
						    .is_argument = tag == DW_TAG_formal_parameter,
						    .is_inherited = inherited });
	}
}

static int compare_declarations(const void *a, const void *b)
{
	return COMPARE((uintptr_t)die_origin(((const struct variable *)a)->die).addr,
		       (uintptr_t)die_origin(((const struct variable *)b)->die).addr);
}

void frame_scope_variables(struct frame_scope *scope, struct variables *out)
{
	struct map inner_names = { 0 };

	for (size_t i = scope->block_count; i-- > 0;) {
		size_t first = out->count;
		Dwarf_Die origin;

		add_variables(&scope->blocks[i], false, first, 0, out);
		if (die_follow(&scope->blocks[i], DW_AT_abstract_origin, &origin))
			add_variables(&origin, true, first, 0, out);
		if (out->count == first)
			continue;
		qsort(out->items + first, out->count - first, sizeof(*out->items),
		      compare_declarations);
		for (size_t j = first; j < out->count; j++) {
			struct variable *variable = &out->items[j];
			bool added;

			map_obtain(&inner_names, variable->name, strlen(variable->name), 0, &added);
			variable->is_shadowed = !added;
		}
	}
	map_free(&inner_names);
}
