/* Decoding instructions through Capstone, which is loaded when the first decoder opens. */
#pragma once

#include "arch/arch.h"
#include "base/error.h"

#define INSTRUCTION_SIZE_MAX 15

enum instruction_flow {
	FLOW_NEXT,
	FLOW_CALL,
	FLOW_JUMP,
	FLOW_BRANCH, /* a conditional jump */
	FLOW_RETURN,
	FLOW_TRAP,
};

enum stack_effect {
	STACK_ADJUSTED, /* sp changes by stack_delta, usually 0 */
	STACK_LOST,     /* sp gets a value that the instruction alone doesn't tell */
};

struct instruction {
	uint64_t address;
	uint8_t size;
	bool is_padding;
	enum instruction_flow flow;
	uint64_t target; /* where a direct call or jump goes, else 0 */
	uint64_t memory; /* the address of a pc-relative or absolute memory operand, else 0 */
	enum stack_effect stack_effect;
	int64_t stack_delta;
	const char *mnemonic, *operands; /* valid until the decoder's next use */
};

#define STUB_BYTES_BEFORE_JUMP 12

/*
 * On aarch64 a PLT entry takes several instructions to jump through its slot. Gives the slot if
 * code, which lies at address, is such an entry; else 0.
 */
uint64_t arch_stub_slot(const struct arch *arch, struct cursor code, uint64_t address);

struct decoder;

struct error *decoder_open(const struct arch *arch, struct decoder **out);
void decoder_close(struct decoder *decoder);

/* Decodes the instruction at the start of code, which lies at address. False if it is invalid. */
bool decoder_decode(struct decoder *decoder, struct cursor code, uint64_t address,
		    struct instruction *out);

static inline void decoder_drop(struct decoder **decoder)
{
	decoder_close(*decoder);
}
