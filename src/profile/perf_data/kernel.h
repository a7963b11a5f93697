/* Naming the kernel's frames, from a kallsyms that is known to be the recorded kernel's. */
#pragma once

#include "profile/perf_data/description.h"
#include "symbols/module.h"

struct kernel;

/* The arguments are borrowed. */
struct kernel *kernel_new(const struct description *description, struct location_pool *pool,
			  struct warnings *warnings);
void kernel_free(struct kernel *kernel);

/* The kernel's own text, or a module's. id may be NULL. */
void kernel_add_mapping(struct kernel *kernel, const char *name, uint64_t start, uint64_t size,
			uint64_t offset, const struct build_id *id);

/* Code that the kernel made as it ran, such as a BPF program. */
void kernel_add_function(struct kernel *kernel, const char *name, uint64_t start, uint64_t size);

/* NULL if unknown. The first call reads the symbols. */
const struct location *kernel_locate(struct kernel *kernel, uint64_t address);
