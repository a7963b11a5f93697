/* How a module is linked to others at run time: its GOT slots, PLT entries and copied data. */
#pragma once

#include "arch/instruction.h"
#include "symbols/module.h"

/* What the loader binds the slot at address to, demangled, which the caller frees; or NULL. */
char *import_at_slot(struct module *module, uint64_t address);

/* Likewise for the function that the PLT entry at address leads to. */
char *import_at_stub(struct module *module, struct decoder *decoder, uint64_t address);

/* Whether the module offers others a variable by this name. Names here are not demangled. */
bool module_exports(struct module *module, const char *name);

/* The GOT slot through which the module reaches the variable. */
bool import_slot_of(struct module *module, const char *name, uint64_t *address);

/* Where an executable holds its copy of a library's variable. */
bool import_copy_of(struct module *module, const char *name, uint64_t *address);
