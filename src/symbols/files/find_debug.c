/* Finding a module's separate debug file, and the file that dwz shares among several. */
#include "symbols/files/debug_tree.h"
#include "symbols/files/debuginfod.h"
#include "symbols/files/paths.h"

#include <libdeflate.h>

/* What .gnu_debuglink says, and what is known of the file that it is in. */
struct link {
	struct module *module;
	const struct build_id *id;
	const char *name;
	uint32_t crc;
	char *refused; /* the first file of that name that belongs to another build */
};

static bool has_names(const struct elf_image *image)
{
	return image_has_dwarf(image) || image_section(image, ".symtab");
}

static bool is_any(const struct elf_image *image UNUSED)
{
	return true;
}

static struct elf_image *try_link(struct link *link, const char *root, const char *directory)
{
	SCOPED(memory_drop) char *path = path_join(directory, link->name);
	SCOPED(image_drop) struct elf_image *image = image_open(root, path);

	if (!image || !has_names(image))
		return NULL;
	/* The checksum reads the whole file, so it serves only where there is no build id. */
	if (link->id->size ? build_id_equal(link->id, &image->build_id)
			   : libdeflate_crc32(0, image->bytes, image->size) == link->crc)
		return TAKE(image);
	if (!link->refused)
		link->refused = TAKE(image->path);
	return NULL;
}

/* The places that gdb tries for a program in that directory. */
static struct elf_image *try_link_near(struct link *link, const char *root, const char *program)
{
	SCOPED(memory_drop) char *directory = path_directory(program);
	SCOPED(memory_drop) char *hidden = path_join(directory, ".debug");
	SCOPED(memory_drop) char *global = path_join(SYSTEM_DEBUG_DIR, directory);
	struct elf_image *image = try_link(link, root, directory);

	if (!image)
		image = try_link(link, root, hidden);
	return image ? image : try_link(link, root, global);
}

static struct elf_image *follow_link(struct link *link)
{
	struct module *module = link->module;
	const struct module_search *search = &module->store->search;
	SCOPED(memory_drop) char *directory = path_directory(module->path);
	struct elf_image *image = NULL;

	for (const char *const *top = search->debug_dirs; !image && *top; top++) {
		image = try_link(link, NULL, *top);
		if (!image)
			image = try_link(link, *top, directory);
	}
	if (!image && search->sysroot)
		image = try_link_near(link, search->sysroot, module->path);
	if (!image)
		image = try_link_near(link, module->root, module->path);
	if (!image && module->image->path && strcmp(module->image->path, module->path) != 0)
		image = try_link_near(link, NULL, module->image->path);
	return image;
}

static bool read_link(const struct elf_image *image, struct link *link)
{
	struct cursor c = image_section_bytes(image, image_section(image, ".gnu_debuglink"));

	link->name = cursor_string(&c);
	if (!link->name)
		return false;
	cursor_take(&c, -(strlen(link->name) + 1) % 4);
	link->crc = cursor_u32(&c);
	return !c.failed;
}

static struct elf_image *find_debug_file(struct module *module)
{
	struct module_store *store = module->store;
	const struct build_id *id = module->image && module->image->build_id.size
					    ? &module->image->build_id
					    : &module->build_id;
	struct link link = { .module = module, .id = id };
	struct elf_image *image = NULL;

	image_lacked_memory();
	if (module->is_main && store->search.exe && id->size)
		image = image_open_matching(NULL, store->search.exe, id, image_has_dwarf);
	if (!image)
		image = debug_tree_find(module, id, image_has_dwarf);
	if (!image && module->image && read_link(module->image, &link))
		image = follow_link(&link);
	if (!image)
		image = debug_tree_search(store, id, image_has_dwarf);
	if (!image && module->path[0] != '[')
		image = debuginfod_fetch_debug(store, id);
	if (!image)
		image = debug_tree_find(module, id, has_names);
	if (!image)
		image = debug_tree_search(store, id, has_names);
	if (!image && image_lacked_memory())
		module_warn(module, WARNING_MISSING_DEBUG_FILE,
			    "the debug file of %s can't be read: " IMAGE_NO_MEMORY, module->path);
	else if (!image && link.refused)
		module_warn(
			module, WARNING_DEBUG_FILE_MISMATCH,
			"mismatch: %s is the debug file of another build of %s, so its names are "
			"not used; supply the right one with --debug-dir DIR or --debuginfod",
			link.refused, module->path);
	free(link.refused);
	return image;
}

struct elf_image *module_debug_image(struct module *module)
{
	if (!module->tried_debug)
		module->debug = find_debug_file(module);
	module->tried_debug = true;
	return module->debug;
}

struct elf_image *module_find_dwz(struct module *module, const struct elf_image *from,
				  const char *name, const struct build_id *id)
{
	struct module_store *store = module->store;
	const char *const roots[] = { store->search.sysroot, module->root, NULL };
	struct elf_image *image = NULL;

	if (name[0] == '/') {
		for (size_t i = 0; !image && i < ARRAY_SIZE(roots); i++)
			image = image_open_matching(roots[i], name, id, is_any);
	} else if (from->path) {
		/* The name is relative to the file itself, not to a .build-id link to it. */
		SCOPED(memory_drop) char *real = lrealpath(from->path);
		SCOPED(memory_drop) char *directory = path_directory(real);
		SCOPED(memory_drop) char *path = path_join(directory, name);

		image = image_open_matching(NULL, path, id, is_any);
	}
	if (!image)
		image = debug_tree_find(module, id, is_any);
	if (!image)
		image = debug_tree_search(store, id, is_any);
	return image ? image : debuginfod_fetch_debug(store, id);
}
