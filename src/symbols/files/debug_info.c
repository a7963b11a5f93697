/* A module's DWARF: which file it comes from, and how much of it each use may read. */
#include "symbols/files/dwarf_file.h"
#include "symbols/store.h"

static bool has_debug_frame(const struct elf_image *image)
{
	return image &&
	       (image_section(image, ".debug_frame") || image_section(image, ".zdebug_frame"));
}

struct elf_image *module_dwarf_image(struct module *module)
{
	if (module->image && image_has_dwarf(module->image))
		return module->image;

	struct elf_image *debug = module_debug_image(module);

	if (debug && image_has_dwarf(debug))
		return debug;
	return has_debug_frame(module->image) ? module->image : NULL;
}

static void attach_dwz(struct module *module, const struct elf_image *image, const char *name,
		       const struct build_id *id)
{
	struct elf_image *dwz = module_find_dwz(module, image, name, id);

	if (dwz)
		dwarf_file_set_dwz(module->dwarf, dwz);
	else
		module_warn(
			module, WARNING_MISSING_DEBUG_FILE,
			"%s (build id %s), which holds part of the debug info of %s, is missing, "
			"so some names are too; supply it with --debug-dir DIR or --debuginfod",
			name, build_id_format(id).text, module->path);
}

static struct dwarf_file *open_dwarf(struct module *module)
{
	struct elf_image *image = module->tried_dwarf ? NULL : module_dwarf_image(module);

	module->tried_dwarf = true;
	if (image) {
		struct build_id dwz_id;
		const char *dwz_name = image_dwz_link(image, &dwz_id);

		module->dwarf = dwarf_file_open(image);
		if (dwz_name)
			attach_dwz(module, image, dwz_name, &dwz_id);
	}
	return module->dwarf;
}

static Dwarf *dwarf_for(struct module *module, enum dwarf_use use)
{
	struct dwarf_file *file = open_dwarf(module);
	Dwarf *dwarf = file ? dwarf_file_get(file, use) : NULL;

	if (file && dwarf_file_problem(file))
		module_warn(module, WARNING_BAD_DEBUG_INFO,
			    "cannot read all the debug info of %s: %s", module->path,
			    dwarf_file_problem(file));
	return dwarf;
}

Dwarf_CFI *module_debug_frame(struct module *module)
{
	if (!has_debug_frame(module_dwarf_image(module)))
		return NULL;
	return dwarf_getcfi(dwarf_for(module, DWARF_FOR_FRAMES));
}

Dwarf *module_naming_dwarf(struct module *module)
{
	return dwarf_for(module, DWARF_FOR_NAMES);
}

Dwarf *module_dwarf(struct module *module)
{
	return dwarf_for(module, DWARF_FOR_VALUES);
}

void module_prefetch_dwarf(struct module *module)
{
	/* A download here would hold up the capture. */
	if (!module->store->search.debuginfod && open_dwarf(module))
		dwarf_file_prefetch(module->dwarf, DWARF_FOR_NAMES);
}
