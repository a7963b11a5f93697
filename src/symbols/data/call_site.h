/* What debug information records of calls, from which a callee's lost arguments can be had. */
#pragma once

#include "symbols/data/die.h"
#include "symbols/module.h"

/* The call in function that returns to address. */
bool call_site_find(Dwarf_Die *function, uint64_t address, Dwarf_Die *site);

/* Its record of what it passes: for parameter, or if that is NULL, in the register. */
bool call_site_argument(Dwarf_Die *site, Dwarf_Die *parameter, uint64_t register_number,
			Dwarf_Die *argument);

/* Whether a call in the module `from` names the function that starts at entry in `to`. */
bool call_site_leads_to(Dwarf_Die *site, struct module *from, struct module *to, uint64_t entry);

/* Whether function may have jumped away and been entered again, with other arguments. */
bool function_may_tail_call(Dwarf_Die *function);
