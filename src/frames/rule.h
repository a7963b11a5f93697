/* The rule that leads from one pc's frame to its caller: decoded once, applied many times. */
#pragma once

#include "frames/walker.h"

enum recipe_kind {
	RECIPE_OFFSET,     /* from a register for the CFA; else saved at the CFA plus offset */
	RECIPE_EXPRESSION, /* anything else */
};

struct recipe {
	uint8_t number; /* the register that it gives, or that the CFA starts from */
	uint8_t kind;
	uint32_t op_count;
	int64_t offset;
	Dwarf_Op *ops;
};

struct rule {
	struct recipe cfa;
	uint64_t unchanged; /* the registers that the caller has as they are now */
	/* Most rules only find registers within so many bytes below the CFA. Else this is 0. */
	uint32_t saved_bytes;
	int32_t return_offset; /* in such a rule, from the CFA */
	uint8_t return_column;
	bool is_outermost, is_signal;
	uint8_t count;
	struct recipe saved[];
};

/* From the module's CFI for the instruction at address. NULL if it has none. */
struct rule *rule_decode(const struct arch *arch, struct module *module, uint64_t address);

/* For a signal trampoline that starts with these bytes. NULL if they are something else. */
struct rule *rule_for_trampoline(const struct arch *arch, struct cursor code);

void rule_free(struct rule *rule);

/* Steps a frame that has these registers. bias is its module's. */
enum step rule_apply(const struct rule *rule, uint64_t bias, struct walk *walk,
		     const struct registers *registers, struct caller *caller);
