/* Finding the unit for an address, and joining a skeleton unit to its .dwo file. */
#include "symbols/names/units.h"

#include "symbols/files/package.h"
#include "symbols/files/paths.h"

#include <dwarf.h>

struct units {
	Dwarf *dwarf;
	/* Both lead to the offsets of units' DIEs. */
	struct ranges listed;   /* by .debug_aranges */
	struct ranges unlisted; /* the units that it leaves out: all of clang's and Go's */
	bool has_unlisted;
	struct map opened; /* struct unit, by that offset */
	struct package *package;
	bool tried_package;
};

static struct units *open_units(struct module *module)
{
	if (module->units)
		return module->units;

	struct units *units = module->units = xcalloc(1, sizeof(*units));
	Dwarf_Aranges *table;
	size_t count;

	units->dwarf = module_naming_dwarf(module);
	if (!units->dwarf || dwarf_getaranges(units->dwarf, &table, &count) != 0)
		return units;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Addr start;
		Dwarf_Word size;
		Dwarf_Off offset;

		if (dwarf_getarangeinfo(dwarf_onearange(table, i), &start, &size, &offset) == 0 &&
		    !is_discarded_code(start))
			ranges_add(&units->listed, start, start + size, offset);
	}
	ranges_sort(&units->listed);
	return units;
}

static void index_unlisted(struct units *units)
{
	SCOPED(map_free) struct map listed = { 0 };
	Dwarf_Die die;

	units->has_unlisted = true;
	vector_each(range, &units->listed.list)
		map_obtain_u64(&listed, range->value, 1, NULL);
	for (Dwarf_CU *cu = NULL;
	     dwarf_get_units(units->dwarf, cu, &cu, NULL, NULL, &die, NULL) == 0;)
		if (die.addr && !map_find_u64(&listed, dwarf_dieoffset(&die)))
			ranges_add_die(&units->unlisted, &die, dwarf_dieoffset(&die));
	ranges_sort(&units->unlisted);
}

static const char *string_attribute(Dwarf_Die *die, unsigned name)
{
	Dwarf_Attribute attribute;

	return dwarf_formstring(dwarf_attr(die, name, &attribute));
}

static bool is_special_file(const char *base, const char *directory, const char *name)
{
	SCOPED(memory_drop) char *inner = path_join(name[0] == '/' ? NULL : directory, name);
	SCOPED(memory_drop) char *path = path_join(inner[0] == '/' ? NULL : base, inner);
	struct stat status;

	return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/*
 * libdw opens a .dwo by itself, from beside the skeleton's file or from where it was compiled, and
 * from version 0.191 a .dwp package too.
 */
static bool is_safe_to_open(const char *skeleton_path, Dwarf_Die *skeleton, const char *name)
{
	SCOPED(memory_drop) char *real = lrealpath(skeleton_path ? skeleton_path : ".");
	SCOPED(memory_drop) char *beside = path_directory(real);
	SCOPED(memory_drop) char *package = concat(real, ".dwp", NULL);

	return !is_special_file(NULL, NULL, package) && !is_special_file(beside, NULL, name) &&
	       !is_special_file(beside, string_attribute(skeleton, DW_AT_comp_dir), name);
}

static bool find_in_package(struct module *module, Dwarf_Die *skeleton, Dwarf_Die *out)
{
	struct units *units = module->units;

	if (!units->tried_package)
		units->package = package_find(module);
	units->tried_package = true;
	return units->package && package_unit(units->package, skeleton, out);
}

static void join_split_unit(struct module *module, struct unit *unit)
{
	const char *name = string_attribute(&unit->skeleton, DW_AT_dwo_name);
	Dwarf_Die split;

	if (!name)
		name = string_attribute(&unit->skeleton, DW_AT_GNU_dwo_name);
	if (!name)
		return;

	bool is_found =
		is_safe_to_open(module_dwarf_image(module)->path, &unit->skeleton, name) &&
		dwarf_cu_info(unit->skeleton.cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0 &&
		split.addr;

	if (is_found || find_in_package(module, &unit->skeleton, &split)) {
		unit->die = split;
		/* No real .dwo has a dwz link; this keeps libdw from following a forged one. */
		dwarf_setalt(dwarf_cu_getdwarf(split.cu), module->units->dwarf);
	} else {
		module_warn(
			module, WARNING_MISSING_DEBUG_FILE,
			"%s, split debug info of %s, is missing or from another build, so inlined "
			"calls are not shown; put it where it was built, or put it or the .dwp "
			"package beside the program",
			name, module->path);
	}
}

static struct unit *open_unit(struct module *module, uint64_t offset)
{
	bool added;
	struct unit *unit = map_obtain_u64(&module->units->opened, offset, sizeof(*unit), &added);

	if (added && dwarf_offdie(module->units->dwarf, offset, &unit->skeleton)) {
		unit->die = unit->skeleton;
		join_split_unit(module, unit);
	}
	return unit->die.addr ? unit : NULL;
}

struct unit *units_find(struct module *module, uint64_t address)
{
	struct units *units = open_units(module);
	const struct range *range = ranges_find(&units->listed, address, NULL);

	if (!range && units->dwarf) {
		if (!units->has_unlisted)
			index_unlisted(units);
		range = ranges_find(&units->unlisted, address, NULL);
	}
	return range ? open_unit(module, range->value) : NULL;
}

bool module_unit_at(struct module *module, uint64_t address, Dwarf_Die *unit)
{
	const struct unit *found = module_dwarf(module) ? units_find(module, address) : NULL;

	if (found)
		*unit = found->die;
	return found;
}

void module_each_unit(struct module *module, bool (*visit)(void *context, Dwarf_Die *unit),
		      void *context)
{
	Dwarf *dwarf = module_dwarf(module);
	Dwarf_Die die;
	uint8_t type;

	open_units(module);
	for (Dwarf_CU *cu = NULL; dwarf_get_units(dwarf, cu, &cu, NULL, &type, &die, NULL) == 0;) {
		struct unit *unit =
			type == DW_UT_skeleton ? open_unit(module, dwarf_dieoffset(&die)) : NULL;

		if (die.addr && !visit(context, unit ? &unit->die : &die))
			return;
	}
}

void units_free(struct units *units)
{
	if (!units)
		return;
	map_each(struct unit, unit, &units->opened)
		scopes_free(unit->scopes);
	map_free(&units->opened);
	package_free(units->package);
	ranges_free(&units->listed);
	ranges_free(&units->unlisted);
	free(units);
}
