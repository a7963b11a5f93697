/* Choosing among a function's linkage name, its symbol and its name in the source. */
#include "symbols/names/function_name.h"

#include "symbols/data/die.h"

/* Moves to the child that is, or holds, target. DIEs have no link to their parent. */
static bool step_towards(Dwarf_Die *die, const Dwarf_Die *target)
{
	Dwarf_Die next;

	if (dwarf_child(die, die) != 0)
		return false;
	while (dwarf_siblingof(die, &next) == 0 && next.addr > die->addr &&
	       next.addr <= target->addr)
		*die = next;
	return true;
}

static const char *qualifier(Dwarf_Die *holder)
{
	const char *name = dwarf_diename(holder);

	switch (dwarf_tag(holder)) {
	case DW_TAG_namespace:
		return name ? name : "(anonymous namespace)";
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
		return name ? name : "{unnamed type}";
	case DW_TAG_subprogram:
		return name;
	default:
		return NULL;
	}
}

/* gcc gives no linkage name to a C++ function that is local to its file. */
static char *qualify(Dwarf_Die *die, const char *name)
{
	Dwarf_Die declaration = die_origin(*die), holder;
	char *prefix = xstrdup("");

	if (dwarf_diecu(&declaration, &holder, NULL, NULL)) {
		for (int i = 0; i < DIE_DEPTH_MAX && step_towards(&holder, &declaration) &&
				holder.addr < declaration.addr;
		     i++) {
			const char *part = qualifier(&holder);

			if (part)
				prefix = reconcat(prefix, prefix, part, "::", NULL);
		}
	}
	return reconcat(prefix, prefix, name, NULL);
}

static char *demangled_linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;
	const char *name = dwarf_formstring(
		dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute)
			?: dwarf_attr_integrate(die, DW_AT_MIPS_linkage_name, &attribute));

	return name ? symbol_demangle(name) : NULL;
}

static bool is_cplusplus(Dwarf_Die *unit)
{
	int language = dwarf_srclang(unit);

	return language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 ||
	       language == DW_LANG_C_plus_plus_11 || language == DW_LANG_C_plus_plus_14;
}

const char *function_name(struct module *module, Dwarf_Die *unit, Dwarf_Die *die,
			  const char *symbol)
{
	struct map *strings = &module->store->locations.strings;
	SCOPED(memory_drop) char *full = demangled_linkage_name(die);
	const char *name = dwarf_diename(die);

	if (full)
		return map_intern(strings, full);
	if (!name || !name[0])
		return symbol;
	/*
	 * The symbol is better in C++, where it has the scope and parameters, and for a library's
	 * internal name (__libc_read), which the symbol table knows a public alias of.
	 */
	if (symbol && (name[0] == '_' || is_cplusplus(unit)))
		return symbol;
	if (is_cplusplus(unit))
		name = full = qualify(die, name);
	return map_intern(strings, name);
}
