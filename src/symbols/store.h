/* The store and the module as the files of this folder share them. Nothing outside includes it. */
#pragma once

#include "symbols/files/image.h"
#include "symbols/module.h"
#include "symbols/names/ranges.h"

struct module_store {
	struct module_search search; /* both lists are there, if only empty */
	struct warnings *warnings;
	struct location_pool locations;
	struct map modules; /* struct module, by path and identity */
	struct map sources; /* source.c's, by file name */
	struct debug_tree *debug_tree;
	struct debuginfod *debuginfod;
	uint64_t deadline;
};

/* Each part from `debug` on is made when first needed, and has a flag if it may stay NULL. */
struct module {
	struct module_store *store;
	const char *path, *file_name, *root;
	bool is_main;
	struct build_id build_id; /* of what ran, as far as that is known */
	enum module_status status;
	struct elf_image *image;  /* the file, else a copy from memory, else NULL */
	struct warnings problems; /* passed on whenever the module is put to use */

	struct elf_image *debug; /* a separate debug file */
	Dwarf_CFI *eh_frame;
	struct dwarf_file *dwarf;
	struct symbol_index *symbols;
	struct units *units;
	struct go_table *go_table;
	struct ranges classes;                /* module_anchor_class's */
	struct map anchors;                   /* what module_anchor has found, by name */
	struct map located[SYMBOLS_FULL + 1]; /* const struct location *, by address */
	bool is_go;                           /* known once there is a symbol index */
	bool tried_debug, tried_eh_frame, tried_dwarf, is_classified;
};

/* Passes the module's problems on to the store's warnings. */
void module_report(struct module *module);

/* Records a problem of the module, and reports it. */
#define module_warn(module, code, ...) \
	(warnings_add(&(module)->problems, code, __VA_ARGS__), module_report(module))

/* find_file.c: sets image, status and, where the file may tell, build_id. */
void module_find_file(struct module *module, const struct module_origin *origin);

/* find_debug.c: the separate debug file, or NULL. */
struct elf_image *module_debug_image(struct module *module);

/* find_debug.c: the file of DWARF that dwz moved out of `from`, which the caller frees; or NULL. */
struct elf_image *module_find_dwz(struct module *module, const struct elf_image *from,
				  const char *name, const struct build_id *id);

/* debug_info.c: DWARF for naming code, which lacks the sections that only variables need. */
Dwarf *module_naming_dwarf(struct module *module);

/* debug_info.c: where that DWARF comes from, or NULL. */
struct elf_image *module_dwarf_image(struct module *module);

void symbol_index_free(struct symbol_index *index);
void source_cache_free(struct map *sources);
