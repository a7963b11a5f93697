/* The core back end's state, and the steps that fill it. Private to the back end. */
#pragma once

#include "symbols/files/headers.h"
#include "targets/core/file.h"
#include "targets/pages.h"

/* Limits, far above real use. doc/reference/cores.md states them. */
#define CORE_THREADS_MAX 200000
#define CORE_SEGMENTS_MAX 2000000 /* and as many mappings */
#define CORE_NOTES_MAX 8000000
#define CORE_NOTE_BYTES_MAX (64 << 20)
#define CORE_ALL_NOTE_BYTES_MAX (512 << 20) /* of the kinds that sonde reads */

/* Memory from start to end, of which the first `saved` bytes lie at offset in the core. */
struct core_segment {
	uint64_t start, end;
	uint64_t offset, saved;
	int protection;
};

struct core_extent {
	uint64_t offset, size;
};

/* A file that a dump has kept. */
struct kept_file {
	struct core_file *core_file;
	struct core_extent extent;
};

struct core_thread {
	pid_t tid;
	struct kernel_registers saved;
	struct dumped_thread *dumped; /* owned: what `sonde dump` adds; else NULL */
};

struct core {
	struct target target;
	struct core_file *file;
	uint64_t expected_size;
	bool by_debugger;
	bool by_sonde;
	bool loading_image;

	VECTOR(struct core_segment) segments; /* ascending, without overlaps */
	VECTOR(struct core_extent) note_areas;
	VECTOR(struct core_thread) threads; /* in the core's order */
	struct map thread_indexes;          /* tid to size_t */

	char *command;                /* the first word of the command line, or NULL */
	VECTOR(struct mapping) named; /* the mappings that notes or the loader describe */
	struct map paths;
	struct map kept_files; /* by the start of their image */
	uint64_t kept_bytes;
	struct map descriptors; /* fd to struct descriptor */
	struct map own_ids;     /* a thread's id in its own namespace to pid_t */
};

/* Checks the file header, and fills info.arch, segments and note_areas. */
struct error *core_read_headers(struct core *core);

/* Fills threads, named, the auxiliary vector and the rest of info. */
struct error *core_read_notes(struct core *core);

/* Fills named from the auxiliary vector and the loader's list, for a core that names no files. */
void core_follow_loader(struct core *core);

/* Fills the address space from segments and named. */
void core_build_address_space(struct core *core);

/* Adds a copy of a mapping to named, unless it is empty or one too many. */
void core_name_mapping(struct core *core, struct mapping mapping);

/* The segment that holds address, or NULL. */
const struct core_segment *core_segment_at(const struct core *core, uint64_t address);

/* A read_memory_fn over a struct core, for only the memory that the core itself holds. */
size_t core_read_saved(void *context, uint64_t address, void *buffer, size_t size);

/* A read_memory_fn over a struct module, by offset in its file. */
size_t core_read_module_file(void *module, uint64_t offset, void *buffer, size_t size);
