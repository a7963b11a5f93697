/* What each machine adds to Capstone's decoding. Private to arch/. */
#pragma once

#include "arch/instruction.h"

/* Capstone 6 renamed everything of aarch64, and keeps the old names for those who ask. */
#define CAPSTONE_AARCH64_COMPAT_HEADER
#include <capstone/capstone.h>

struct instruction_set {
	cs_arch family;
	cs_mode mode;
	/* Fills in the flow, the target and the effect on the stack. */
	void (*describe)(const struct arch *arch, const cs_insn *decoded, struct instruction *out);
};

void x86_describe(const struct arch *arch, const cs_insn *decoded, struct instruction *out);
