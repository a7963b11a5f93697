/* What sonde knows of each machine, as tables, so that any build reads any machine's core. */
#pragma once

#include "arch/registers.h"
#include "base/cursor.h"

#define CALL_ARGUMENT_COUNT 6
#define NO_SLOT (-1)

struct arch_register {
	const char *name;
	int8_t kernel_slot; /* its word in the kernel's general register set */
	uint8_t perf_bit;   /* its bit in perf's sample_regs_user */
	int8_t signal_slot; /* its word in a signal frame's saved context */
};

#define TRAMPOLINE_CODE_MAX 9

/* Code that a signal handler returns to, which many C libraries give no unwind rule. */
struct arch_trampoline {
	uint8_t code[TRAMPOLINE_CODE_MAX];
	uint8_t code_size;       /* 0 ends a list */
	uint16_t context_offset; /* from sp to the saved registers */
};

/* Sizes of, and offsets in, the notes of a core. */
struct arch_notes {
	uint16_t prstatus_size, prstatus_pid, prstatus_registers;
	uint16_t prpsinfo_size, prpsinfo_pid, prpsinfo_name;
};

/* The most that any machine lets a function use below its stack pointer. */
#define RED_ZONE_MAX 128

struct arch {
	const char *name;
	uint16_t elf_machine;
	uint8_t word_size;

	/* Registers go by DWARF number. */
	const struct arch_register *registers;
	uint8_t register_count;
	uint8_t pc, sp, fp;
	uint8_t return_address; /* the link register, or pc where a call pushes it */
	uint64_t callee_saved;  /* a mask of REGISTER_BITs */

	/* The general register set of NT_PRSTATUS, in cores and from ptrace. */
	uint8_t kernel_slot_count;
	int8_t call_number_slot, call_result_slot, thread_pointer_slot;
	uint8_t call_arguments[CALL_ARGUMENT_COUNT];
	uint32_t audit_arch; /* names its system call table */

	/* At least so much at the top of a glibc thread's stack is its descriptor and its TLS. */
	uint16_t glibc_thread_block;

	struct arch_notes notes;
	struct arch_trampoline trampolines[3];
	const struct instruction_set *instructions;
};

extern const struct arch arch_x86_64, arch_i386, arch_aarch64;

/* NULL for a machine that sonde can't read. */
const struct arch *arch_for_elf(uint16_t elf_machine, unsigned word_size);
const struct arch *arch_named(const char *name);
const struct arch *arch_host(void);

/* A system call that a thread is inside. */
struct system_call {
	bool active;
	int32_t number;
	uint64_t arguments[CALL_ARGUMENT_COUNT];
};

/* A thread's user state, as the kernel's general register set holds it. */
struct kernel_registers {
	struct registers registers;
	struct system_call call; /* on aarch64 the set doesn't tell, and this stays inactive */
	int64_t call_result;
	uint64_t thread_pointer; /* 0 if the set doesn't hold it */
};

/* False if the bytes are too few. */
bool arch_decode_registers(const struct arch *arch, struct cursor bytes,
			   struct kernel_registers *out);

/* The mask that asks perf for every register of the table. */
uint64_t arch_perf_register_mask(const struct arch *arch);

/* Reads the u64 per bit of mask that a perf sample holds. */
void arch_decode_perf_registers(const struct arch *arch, uint64_t mask, struct cursor *values,
				struct registers *out);

/* Cuts an address to the machine's width. */
static inline uint64_t arch_address(const struct arch *arch, uint64_t address)
{
	return arch->word_size == 4 ? (uint32_t)address : address;
}

/* The kernel's name for a call, such as "futex", or NULL. The text is never freed. Thread-safe. */
const char *arch_call_name(const struct arch *arch, int32_t number);
