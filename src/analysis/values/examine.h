/* Raw memory as numbers, strings or instructions, in the formats of gdb's x command. */
#pragma once

#include "analysis/values/reading.h"
#include "symbols/names/listing.h"

#define EXAMINE_COUNT_MAX 65536

struct examine_format {
	uint64_t count;
	char letter;
	unsigned size; /* of a unit */
};

/* Reads what follows the slash: "8gx". */
struct error *examine_format_parse(const char *text, const struct arch *arch,
				   struct examine_format *out);

/* The unit or the string at address, which may be absent. *size is how many bytes it takes. */
struct reading *examine_unit(struct focus *focus, const struct examine_format *format,
			     uint64_t address, uint64_t *size);

/* At most count instructions from address on, with their addresses in memory as the text's. */
struct error *examine_instructions(struct focus *focus, uint64_t address, uint64_t count,
				   struct listing *out);
