/* Call sites, in DWARF 5's form and in the GNU form before it. */
#include "symbols/data/call_site.h"

#include "symbols/data/frame_scope.h"

#define ANY_TAIL_CALL 0

static bool site_matches(Dwarf_Die *site, uint64_t return_address)
{
	Dwarf_Attribute attribute;
	Dwarf_Addr address;

	if (die_flag(site, DW_AT_call_tail_call) || die_flag(site, DW_AT_GNU_tail_call))
		return return_address == ANY_TAIL_CALL;
	return dwarf_formaddr(dwarf_attr(site, DW_AT_call_return_pc, &attribute)
				      ?: dwarf_attr(site, DW_AT_low_pc, &attribute),
			      &address) == 0 &&
	       address == return_address;
}

static bool find_site(Dwarf_Die *block, uint64_t return_address, int depth, Dwarf_Die *site)
{
	die_each_child(die, block)
	{
		int tag = dwarf_tag(&die);

		if ((tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site) &&
		    site_matches(&die, return_address)) {
			*site = die;
			return true;
		}
		if ((tag == DW_TAG_lexical_block || tag == DW_TAG_inlined_subroutine) &&
		    depth < DIE_DEPTH_MAX && find_site(&die, return_address, depth + 1, site))
			return true;
	}
	return false;
}

bool call_site_find(Dwarf_Die *function, uint64_t address, Dwarf_Die *site)
{
	return address != ANY_TAIL_CALL && find_site(function, address, 0, site);
}

bool function_may_tail_call(Dwarf_Die *function)
{
	Dwarf_Die site;
	bool lists_them = dwarf_hasattr(function, DW_AT_call_all_calls) ||
			  dwarf_hasattr(function, DW_AT_call_all_tail_calls) ||
			  dwarf_hasattr(function, DW_AT_GNU_all_call_sites) ||
			  dwarf_hasattr(function, DW_AT_GNU_all_tail_call_sites);

	return !lists_them || find_site(function, ANY_TAIL_CALL, 0, &site);
}

static bool is_passed_in(Dwarf_Die *argument, uint64_t register_number)
{
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;

	if (dwarf_getlocation(dwarf_attr(argument, DW_AT_location, &attribute), &ops, &count) !=
		    0 ||
	    count != 1)
		return false;
	return ops->atom == DW_OP_regx
		       ? ops->number == register_number
		       : register_number < 32 && ops->atom == DW_OP_reg0 + register_number;
}

static bool is_passed_for(Dwarf_Die *argument, Dwarf_Die *parameter)
{
	Dwarf_Die named;

	return (die_follow(argument, DW_AT_call_parameter, &named) ||
		die_follow(argument, DW_AT_abstract_origin, &named)) &&
	       named.addr == parameter->addr;
}

bool call_site_argument(Dwarf_Die *site, Dwarf_Die *parameter, uint64_t register_number,
			Dwarf_Die *argument)
{
	for (*argument = (Dwarf_Die){ 0 }; die_next_child(site, argument);)
		if (parameter ? is_passed_for(argument, parameter)
			      : is_passed_in(argument, register_number))
			return true;
	return false;
}

bool call_site_leads_to(Dwarf_Die *site, struct module *from, struct module *to, uint64_t entry)
{
	struct symbol symbol;
	Dwarf_Die callee;
	uint64_t address;

	if (!die_follow(site, DW_AT_call_origin, &callee) &&
	    !die_follow(site, DW_AT_abstract_origin, &callee))
		return false;
	/* A function's clones share its description, so only an address tells them apart. */
	if (function_entry(&callee, &address))
		return from == to && address == entry;
	const char *name = die_linkage_name(&callee);

	return name && module_anchor(to, name, &symbol) && symbol.address == entry;
}
