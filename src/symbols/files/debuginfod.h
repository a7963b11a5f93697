/* Files from debuginfod servers, only when the user has asked for that. */
#pragma once

#include "symbols/store.h"

/* Each gives the file from the client's cache, which the caller frees; or NULL. */
struct elf_image *debuginfod_fetch_program(struct module_store *store, const struct build_id *id);
struct elf_image *debuginfod_fetch_debug(struct module_store *store, const struct build_id *id);

void debuginfod_free(struct debuginfod *debuginfod);
