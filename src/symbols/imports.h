/* Names for a module's GOT slots and PLT entries, which its symbol table lacks. */
#pragma once

#include "arch/instruction.h"
#include "symbols/module.h"

/* What the loader binds the slot at address to, demangled, which the caller frees; or NULL. */
char *import_at_slot(struct module *module, uint64_t address);

/* Likewise for the function that the PLT entry at address leads to. */
char *import_at_stub(struct module *module, struct decoder *decoder, uint64_t address);
