/*
 * Reading ELF symbol tables through cursors, so that one which is there only in part, as in a
 * core, gives what it has and costs no more than its size.
 */
#pragma once

#include "symbols/files/image.h"
#include "symbols/module.h"

/* A symbol table and its strings. Zeroed, it is empty. */
struct symbol_table {
	struct cursor symbols, names;
	size_t word;
};

struct symbol_entry {
	struct symbol symbol; /* its name and type as in the table */
	bool is_local;
	uint16_t section;
};

/* .symtab. */
struct symbol_table symbol_table_full(const struct elf_image *image);

/* .dynsym, found through the program headers, since a copy from memory has no sections. */
struct symbol_table symbol_table_dynamic(const struct elf_image *image);

uint64_t symbol_table_count(const struct symbol_table *table);

/* False unless the entry defines a symbol. */
bool symbol_table_read(const struct symbol_table *table, uint64_t index, struct symbol_entry *out);

/* The definition of name, in any version: by a scan, or through .dynsym's hash table. */
bool symbol_table_find(const struct symbol_table *table, const char *name, struct symbol *out);
bool symbol_table_find_dynamic(const struct elf_image *image, const char *name, struct symbol *out);
