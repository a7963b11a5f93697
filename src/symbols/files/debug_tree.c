/* Finding files by build id on this machine. */
#include "symbols/files/debug_tree.h"

#include "symbols/files/paths.h"

#include <fts.h>

#define SEARCH_ENTRIES_MAX 20000

struct known_file {
	struct build_id id;
	char *path;
};

/* The ELF files below the user's directories. */
struct debug_tree {
	VECTOR(struct known_file) files;
};

struct elf_image *image_open_matching(const char *root, const char *path, const struct build_id *id,
				      image_test_fn *test)
{
	SCOPED(image_drop) struct elf_image *image = image_open(root, path);

	return image && build_id_equal(&image->build_id, id) && test(image) ? TAKE(image) : NULL;
}

static struct elf_image *find_in_tree(const char *root, const char *directory,
				      const struct build_id *id, image_test_fn *test)
{
	/* As distributions name a debug file and its program, and then as perf does. */
	static const char *const endings[] = { ".debug", "", "/debug", "/elf", "/vdso" };
	struct build_id_text hex = build_id_format(id);
	struct elf_image *image = NULL;

	for (size_t i = 0; !image && i < ARRAY_SIZE(endings); i++) {
		SCOPED(memory_drop)
		char *path = xasprintf("%s/.build-id/%.2s/%s%s", directory, hex.text, hex.text + 2,
				       endings[i]);

		image = image_open_matching(root, path, id, test);
	}
	return image;
}

struct elf_image *debug_tree_find(struct module *module, const struct build_id *id,
				  image_test_fn *test)
{
	const struct module_search *search = &module->store->search;
	const char *home = getenv("HOME");
	struct elf_image *image = NULL;

	if (!id->size)
		return NULL;
	for (const char *const *directory = search->debug_dirs; !image && *directory; directory++)
		image = find_in_tree(NULL, *directory, id, test);
	if (!image && search->sysroot)
		image = find_in_tree(search->sysroot, SYSTEM_DEBUG_DIR, id, test);
	if (!image && module->root)
		image = find_in_tree(module->root, SYSTEM_DEBUG_DIR, id, test);
	if (!image)
		image = find_in_tree(NULL, SYSTEM_DEBUG_DIR, id, test);
	if (!image && home) {
		SCOPED(memory_drop) char *perf_cache = path_join(home, ".debug");

		image = find_in_tree(NULL, perf_cache, id, test);
	}
	return image;
}

static struct debug_tree *list_files(struct module_store *store)
{
	struct debug_tree *tree = xcalloc(1, sizeof(*tree));
	FTS *walk = fts_open((char *const *)store->search.debug_dirs, FTS_LOGICAL, NULL);
	size_t count = 0;

	for (FTSENT *entry; walk && (entry = fts_read(walk));) {
		if (++count > SEARCH_ENTRIES_MAX) {
			warnings_add(store->warnings, WARNING_DEBUG_DIR,
				     "only the first %d entries below --debug-dir were searched; "
				     "name a narrower directory, or one with a .build-id tree",
				     SEARCH_ENTRIES_MAX);
			break;
		}
		if (entry->fts_level == FTS_ROOTLEVEL && entry->fts_errno)
			warnings_add(store->warnings, WARNING_DEBUG_DIR,
				     "cannot read --debug-dir %s: %s", entry->fts_path,
				     strerror(entry->fts_errno));
		if (entry->fts_info == FTS_D && entry->fts_level != FTS_ROOTLEVEL &&
		    strcmp(entry->fts_name, ".build-id") == 0)
			fts_set(walk, entry, FTS_SKIP);
		if (entry->fts_info != FTS_F)
			continue;

		SCOPED(image_drop) struct elf_image *image = image_open(NULL, entry->fts_path);

		if (image && image->build_id.size)
			vector_push(&tree->files,
				    (struct known_file){ image->build_id, TAKE(image->path) });
	}
	if (walk)
		fts_close(walk);
	return tree;
}

struct elf_image *debug_tree_search(struct module_store *store, const struct build_id *id,
				    image_test_fn *test)
{
	struct elf_image *image = NULL;

	if (!id->size || !store->search.debug_dirs[0])
		return NULL;
	if (!store->debug_tree)
		store->debug_tree = list_files(store);
	vector_each(file, &store->debug_tree->files)
		if (!image && build_id_equal(&file->id, id))
			image = image_open_matching(NULL, file->path, id, test);
	return image;
}

void debug_tree_free(struct debug_tree *tree)
{
	if (!tree)
		return;
	vector_each(file, &tree->files)
		free(file->path);
	vector_free(&tree->files);
	free(tree);
}
