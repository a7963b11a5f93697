/* Shorthands for reading debugging information entries. */
#pragma once

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <stdbool.h>

/* No walk follows nesting or references further, as corrupt entries can form a cycle. */
#define DIE_DEPTH_MAX 64

/* Start with a zeroed child. */
static inline bool die_next_child(Dwarf_Die *parent, Dwarf_Die *child)
{
	return (child->addr ? dwarf_siblingof(child, child) : dwarf_child(parent, child)) == 0;
}

#define die_each_child(child, parent) \
	for (Dwarf_Die child = { 0 }; die_next_child(parent, &(child));)

/* The entry that die's own attribute refers to. out may be die. */
static inline bool die_follow(Dwarf_Die *die, unsigned name, Dwarf_Die *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formref_die(dwarf_attr(die, name, &attribute), out);
}

static inline bool die_number(Dwarf_Die *die, unsigned name, uint64_t *out)
{
	Dwarf_Attribute attribute;

	return dwarf_formudata(dwarf_attr_integrate(die, name, &attribute), out) == 0;
}

static inline bool die_flag(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;
	bool flag;

	return dwarf_formflag(dwarf_attr_integrate(die, name, &attribute), &flag) == 0 && flag;
}

/* The name by which the symbol table knows it, or NULL. */
static inline const char *die_linkage_name(Dwarf_Die *die)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr_integrate(die, DW_AT_linkage_name, &attribute))
		       ?: dwarf_diename(die);
}

/* The first declaration of what die defines or is an instance of; else die itself. */
static inline Dwarf_Die die_origin(Dwarf_Die die)
{
	for (int i = 0; i < DIE_DEPTH_MAX; i++)
		if (!die_follow(&die, DW_AT_abstract_origin, &die) &&
		    !die_follow(&die, DW_AT_specification, &die))
			break;
	return die;
}

static inline bool tag_is_record(int tag)
{
	return tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
}

static inline bool die_is_c(Dwarf_Die *die)
{
	Dwarf_Die unit;
	int language = dwarf_diecu(die, &unit, NULL, NULL) ? dwarf_srclang(&unit) : -1;

	return language == DW_LANG_C || language == DW_LANG_C89 || language == DW_LANG_C99 ||
	       language == DW_LANG_C11;
}
