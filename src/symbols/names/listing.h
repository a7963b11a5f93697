/* The disassembly of one function, with a source line for each instruction and names for targets.
 */
#pragma once

#include "arch/instruction.h"
#include "symbols/module.h"

/* No listing covers more code. */
#define LISTING_SIZE_MAX (4 << 20)

/* Addresses are those of the module's file. */
struct listing_row {
	uint64_t address;
	uint64_t target; /* of a direct call or jump, else 0 */
	uint8_t size;
	enum instruction_flow flow;
	bool is_jump_target; /* of a jump in the same listing */
	const char *text;    /* "call   read@plt", "jne    +0x1a", or "(bad)" for a stray byte */
	const char *note;    /* the name of what a memory operand refers to, or NULL */
	/* The innermost function and its line, so inlined code has its own. NULL if unknown. */
	const struct location *location;
};

struct listing {
	struct symbol function;
	uint64_t bias;
	VECTOR(struct listing_row) rows; /* by address */
	struct map texts;
};

struct listing_request {
	const struct arch *arch;
	struct module *module;  /* NULL for code that no file holds */
	struct symbol function; /* the range to list; its name may be NULL */
	struct cursor code;     /* optional with a module, whose file has the bytes */
	enum symbol_level symbols;
	bool raw_jumps; /* keep the addresses of jumps inside the function */
	uint64_t bias;  /* added to the addresses that appear in text */
};

/* out is zeroed or released, and is to be released whatever the result. */
struct error *listing_build(const struct listing_request *request, struct listing *out);
void listing_release(struct listing *listing);

/* The instruction that covers address, or NULL. */
const struct listing_row *listing_row_at(const struct listing *listing, uint64_t address);

/* "name" or "name+0x10", which the caller frees; NULL if no symbol covers address. */
char *symbol_describe(struct module *module, uint64_t address);
