/*
 * Go's own tables, which its runtime needs and so strip leaves: functions, lines, inlined calls
 * and frame sizes. Every address is one in the file.
 */
#pragma once

#include "symbols/module.h"

extern const struct language go_language;

struct go_table;

/* NULL without a table of Go 1.18 or later. */
const struct go_table *go_table_of(struct module *module);

/* What the linker tells the runtime of the program. An address that can't be found is 0. */
struct go_program {
	unsigned release;        /* 21 for Go 1.21 */
	uint64_t data, end;      /* around all of its variables */
	uint64_t pointers[2][2]; /* the start and end of those that hold pointers: data and bss */
	uint64_t types, types_end;
};

const struct go_program *go_program(const struct go_table *table);

/* Bits of a function's flags. */
enum { GO_TOP_FRAME = 1, GO_WRITES_SP = 2 };

struct go_function {
	const char *name;
	uint64_t start, end;
	uint8_t flags;
	bool is_wrapper; /* the compiler made it */

	/* The rest is for the table's own use. */
	uint8_t id, data_count;
	uint32_t sizes, files, lines, first_file, table_count;
	struct cursor offsets;
};

bool go_function_at(const struct go_table *table, uint64_t address, struct go_function *out);

/* Goes through them in order, in which the runtime's come early. */
bool go_function_named(const struct go_table *table, const char *name, struct go_function *out);

/* How far sp is below what it was at the function's first instruction. Negative if unknown. */
int32_t go_frame_size(const struct go_table *table, const struct go_function *function,
		      uint64_t address);

/* Where its frame keeps the deferred calls that the compiler inlined; failed if it has none. */
struct cursor go_defer_data(const struct go_table *table, const struct go_function *function);

/* As module_locate, but not cached. */
const struct location *go_locate(const struct go_table *table, uint64_t address,
				 enum symbol_level level);
