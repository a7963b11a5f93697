/* The store of modules: one for each distinct image, however many processes load it. */
#include "symbols/store.h"

#include "base/duration.h"
#include "symbols/files/debug_tree.h"
#include "symbols/files/debuginfod.h"
#include "symbols/files/dwarf_file.h"
#include "symbols/files/paths.h"
#include "symbols/names/units.h"

#include <inttypes.h>

const char *const symbol_level_names[] = { "none", "basic", "full", NULL };
const char *const module_status_names[] = { "verified", "unverified", "mismatch", "missing", NULL };

static const char *const *copy_list(const char *const *list)
{
	static char *const empty[] = { NULL };

	return (const char *const *)dupargv(list ? (char *const *)list : empty);
}

struct module_store *module_store_new(const struct module_search *search, struct warnings *warnings)
{
	struct module_store *store = xcalloc(1, sizeof(*store));

	store->search = (struct module_search){
		.exe = map_intern(&store->locations.strings, search->exe),
		.sysroot = map_intern(&store->locations.strings, search->sysroot),
		.debug_dirs = copy_list(search->debug_dirs),
		.source_maps = copy_list(search->source_maps),
		.debuginfod = search->debuginfod,
	};
	store->warnings = warnings;
	store->deadline = DEADLINE_NEVER;
	return store;
}

static void module_release(struct module *module)
{
	for (size_t level = 0; level < ARRAY_SIZE(module->located); level++)
		map_free(&module->located[level]);
	map_free(&module->anchors);
	free(module->go_table);
	ranges_free(&module->classes);
	units_free(module->units);
	symbol_index_free(module->symbols);
	dwarf_file_free(module->dwarf);
	if (module->eh_frame)
		dwarf_cfi_end(module->eh_frame);
	image_free(module->debug);
	image_free(module->image);
	warnings_clear(&module->problems);
}

void module_store_free(struct module_store *store)
{
	if (!store)
		return;
	map_each(struct module, module, &store->modules)
		module_release(module);
	map_free(&store->modules);
	source_cache_free(&store->sources);
	debug_tree_free(store->debug_tree);
	debuginfod_free(store->debuginfod);
	location_pool_free(&store->locations);
	freeargv((char **)store->search.debug_dirs);
	freeargv((char **)store->search.source_maps);
	free(store);
}

struct location_pool *module_store_locations(struct module_store *store)
{
	return &store->locations;
}

void module_store_set_deadline(struct module_store *store, uint64_t deadline)
{
	store->deadline = deadline;
}

void module_store_check_files(struct module_store *store)
{
	map_each(struct module, module, &store->modules)
		if ((module->image && image_was_overwritten(module->image)) ||
		    (module->debug && image_was_overwritten(module->debug)))
			warnings_add(store->warnings, WARNING_FILE_CHANGED,
				     "%s or its debug file was overwritten after sonde opened it, "
				     "so its "
				     "frames and names may be wrong; run sonde again",
				     module->path);
}

static bool stat_mapped_file(const struct module_origin *origin, struct stat *status)
{
	for (const char *const *path = origin->mapped_paths; path && *path; path++)
		if (stat(*path, status) == 0)
			return true;

	SCOPED(memory_drop) char *path = path_join(origin->root, origin->path);

	return !origin->path_is_stale && stat(path, status) == 0;
}

/* Without a build id, two images of one name are the same only if their file is. */
static char *make_key(const struct module_origin *origin)
{
	struct stat file;

	if (origin->build_id.size)
		return xasprintf("%s %s", build_id_format(&origin->build_id).text, origin->path);
	if (stat_mapped_file(origin, &file))
		return xasprintf("%" PRIu64 ":%" PRIu64 ":%ld.%ld %s", (uint64_t)file.st_dev,
				 (uint64_t)file.st_ino, (long)file.st_mtim.tv_sec,
				 file.st_mtim.tv_nsec, origin->path);
	return xasprintf("@%" PRIx64 " %s", origin->start, origin->path);
}

struct module *module_obtain(struct module_store *store, const struct module_origin *origin)
{
	SCOPED(memory_drop) char *key = make_key(origin);
	bool added;
	struct module *module =
		map_obtain(&store->modules, key, strlen(key), sizeof(*module), &added);

	if (added) {
		module->store = store;
		module->path = map_intern(&store->locations.strings, origin->path);
		module->file_name = lbasename(module->path ?: "");
		module->root = map_intern(&store->locations.strings, origin->root);
		module->is_main = origin->is_main;
		module->build_id = origin->build_id;
		module_find_file(module, origin);
	}
	return module;
}
