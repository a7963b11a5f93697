/*
 * Modules: ELF images, shared by build id and independent of where they are loaded. Every address
 * here is an address in the ELF file, as addr2line takes it. Nothing here is thread-safe, and all
 * that it returns lives as long as the store.
 */
#pragma once

#include "base/warnings.h"
#include "symbols/files/build_id.h"
#include "symbols/names/location.h"

#include <elfutils/libdw.h>
#include <time.h>

enum symbol_level { SYMBOLS_NONE, SYMBOLS_BASIC, SYMBOLS_FULL };
extern const char *const symbol_level_names[];

enum module_status { MODULE_VERIFIED, MODULE_UNVERIFIED, MODULE_MISMATCH, MODULE_MISSING };
extern const char *const module_status_names[];

/* Where the user says to look. */
struct module_search {
	const char *exe, *sysroot;
	const char *const *debug_dirs;  /* ends with NULL; may be NULL */
	const char *const *source_maps; /* "OLD=NEW", likewise */
	bool debuginfod;
};

struct module_store;
struct module;

/* Copies search. warnings is borrowed, and gets what goes wrong with any module. */
struct module_store *module_store_new(const struct module_search *search,
				      struct warnings *warnings);
void module_store_free(struct module_store *store);
struct location_pool *module_store_locations(struct module_store *store);

/* Warns of each file that has been overwritten since it was opened. */
void module_store_check_files(struct module_store *store);

/* Bounds the waits for a debuginfod server from now on. */
void module_store_set_deadline(struct module_store *store, uint64_t deadline);

/* What a target knows of an image that it loaded. Borrowed only for module_obtain. */
struct module_origin {
	const char *path;         /* as the target names it, less any " (deleted)" */
	struct build_id build_id; /* of the image that ran; size 0 if unknown */
	bool is_main;             /* the executable, for which --exe stands in */
	bool is_one_of_several;   /* --exe may then be meant for another program */
	const char *root;         /* the target's root directory, where it differs from ours */
	/* Paths that lead to the very file that is mapped, tried first. Ends with NULL; may be
	 * NULL. */
	const char *const *mapped_paths;
	bool path_is_stale; /* the file was deleted or replaced: path needs a build id to match */
	/* The image in the target's memory, the last resort. read is NULL if there is none. */
	read_memory_fn *read;
	void *context;
	uint64_t start;
	/* The whole file by offset, where a dump has kept it; else read_kept is NULL. */
	read_memory_fn *read_kept;
	void *kept_context;
	uint64_t kept_size;
};

/*
 * Finds and verifies the file. Never NULL: a module whose file is missing or mismatched gives no
 * names from it, and earns a warning once something is asked of it.
 */
struct module *module_obtain(struct module_store *store, const struct module_origin *origin);

const char *module_path(const struct module *module);

/* The last part of the module's path; "" for NULL. */
const char *module_file_name(const struct module *module);

const struct build_id *module_build_id(const struct module *module);
bool module_is_main(const struct module *module);
enum module_status module_status(const struct module *module);

/* A path by which this process can open the file in use, or NULL. */
const char *module_file_path(const struct module *module);

/* A descriptor of that very file, which the caller closes; or -1. */
int module_open_file(const struct module *module);

/* The bias of a load that maps file_offset at address. False without program headers. */
bool module_bias(struct module *module, uint64_t address, uint64_t file_offset, bool executable,
		 uint64_t *bias);

/* The file's bytes from address to the end of its segment; failed if there are none. */
struct cursor module_bytes(struct module *module, uint64_t address);

/* The file's bytes from a file offset to its end, likewise. */
struct cursor module_file_bytes(struct module *module, uint64_t file_offset);

/* Where a section that has contents is loaded. */
bool module_section(struct module *module, const char *name, uint64_t *address, uint64_t *size);

/* Each is NULL where the module has none. The last two may open a separate debug file. */
Elf *module_elf(struct module *module);
Dwarf_CFI *module_eh_frame(struct module *module);
Dwarf_CFI *module_debug_frame(struct module *module);
Dwarf *module_dwarf(struct module *module);

/* The compilation unit, or its split unit, that holds the code at address. */
bool module_unit_at(struct module *module, uint64_t address, Dwarf_Die *unit);

/* The DIE of the function or inlined call at that depth of module_locate's full chain. */
bool module_scope_at(struct module *module, uint64_t address, size_t depth, Dwarf_Die *out);

/*
 * Visits every unit, a split one in its skeleton's place, until visit is false. Use this rather
 * than ask libdw for split units: it would open any path that the debug info names.
 */
void module_each_unit(struct module *module, bool (*visit)(void *context, Dwarf_Die *unit),
		      void *context);

/* Say what will be asked of the module: its debug info inflates, or its symbols sort, meanwhile. */
void module_prefetch_dwarf(struct module *module);
void module_prefetch_symbols(struct module *module);

struct symbol {
	const char *name; /* demangled, without a version */
	uint64_t address, size;
	uint8_t type; /* STT_FUNC, STT_OBJECT, STT_TLS */
};

/* The function or object that covers address. Builds the module's symbol index. */
bool module_symbol_at(struct module *module, uint64_t address, struct symbol *out);

/* A defined symbol of .dynsym or .symtab, by its name in the table. Builds no index. */
bool module_anchor(struct module *module, const char *name, struct symbol *out);

typedef const void *anchor_classifier(const char *function);

/*
 * What classify makes of the function at address, among those that module_anchor can find; or NULL.
 * Its answers are kept for all processes that have the module, so pass the same classify every
 * time.
 */
const void *module_anchor_class(struct module *module, uint64_t address,
				anchor_classifier *classify);

/* Visits the defined symbols of the fullest table, names as in the table, until visit is false. */
void module_each_symbol(struct module *module,
			bool (*visit)(void *context, const struct symbol *symbol), void *context);

/* Where a module's names come from. Each member is NULL if there is no such thing. */
struct module_sources {
	const char *symbols; /* "symtab", "minidebuginfo", "gopclntab" or "dynsym" */
	const char *symbols_path, *dwarf_path; /* "[memory]" for a copy from the target */
};

/* Finds the files, but reads neither symbols nor DWARF. */
struct module_sources module_sources(struct module *module);

/* The names of the instruction at address, cached. NULL if nothing is known at that level. */
const struct location *module_locate(struct module *module, uint64_t address,
				     enum symbol_level level);

/* The demangled form of a C++ or Rust name, which the caller frees; else NULL. */
char *symbol_demangle(const char *name);

/* A line of a source file, without its line end, through --source-map and a cache; or NULL. */
const char *source_line(struct module_store *store, const char *file, uint32_t line);

/* When that file was last modified, in seconds since the epoch; 0 if it cannot be had. */
time_t source_modified(struct module_store *store, const char *file);
