/* The places where files are kept by build id: .build-id trees, and the user's --debug-dir. */
#pragma once

#include "symbols/store.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"

/* Says whether an image is of the kind that is sought. */
typedef bool image_test_fn(const struct elf_image *image);

/* The file, if it has that build id and passes the test. The caller frees it. */
struct elf_image *image_open_matching(const char *root, const char *path, const struct build_id *id,
				      image_test_fn *test);

/* Such a file from any .build-id tree: the user's, the target's, this host's or perf's. */
struct elf_image *debug_tree_find(struct module *module, const struct build_id *id,
				  image_test_fn *test);

/* Such a file, whatever its name, from below a --debug-dir. */
struct elf_image *debug_tree_search(struct module_store *store, const struct build_id *id,
				    image_test_fn *test);

void debug_tree_free(struct debug_tree *tree);
