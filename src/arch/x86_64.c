/* The x86-64 machine. */
#include "arch/instruction_set.h"

#include <elf.h>
#include <linux/audit.h>

enum { RAX, RDX, RCX, RBX, RSI, RDI, RBP, RSP, R8, R9, R10, R11, R12, R13, R14, R15, RIP };

static const struct arch_register registers[] = {
	{ "rax", 10, 0, 13 }, { "rdx", 12, 3, 12 }, { "rcx", 11, 2, 14 }, { "rbx", 5, 1, 11 },
	{ "rsi", 13, 4, 9 },  { "rdi", 14, 5, 8 },  { "rbp", 4, 6, 10 },  { "rsp", 19, 7, 15 },
	{ "r8", 9, 16, 0 },   { "r9", 8, 17, 1 },   { "r10", 7, 18, 2 },  { "r11", 6, 19, 3 },
	{ "r12", 3, 20, 4 },  { "r13", 2, 21, 5 },  { "r14", 1, 22, 6 },  { "r15", 0, 23, 7 },
	{ "rip", 16, 8, 16 },
};

static const struct instruction_set instructions = { CS_ARCH_X86, CS_MODE_64, x86_describe };

const struct arch arch_x86_64 = {
	.name = "x86_64",
	.elf_machine = EM_X86_64,
	.word_size = 8,
	.registers = registers,
	.register_count = ARRAY_SIZE(registers),
	.pc = RIP,
	.sp = RSP,
	.fp = RBP,
	.return_address = RIP,
	.callee_saved = REGISTER_BIT(RBX) | REGISTER_BIT(RBP) | REGISTER_BIT(R12) |
			REGISTER_BIT(R13) | REGISTER_BIT(R14) | REGISTER_BIT(R15),
	.kernel_slot_count = 27,
	.call_number_slot = 15,
	.call_result_slot = 10,
	.thread_pointer_slot = 21,
	.call_arguments = { RDI, RSI, RDX, R10, R8, R9 },
	.audit_arch = AUDIT_ARCH_X86_64,
	.glibc_thread_block = 4096,
	.notes = { 336, 32, 112, 136, 24, 40 },
	/* mov $rt_sigreturn, %rax; syscall */
	.trampolines = { { { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 }, 9, 40 } },
	.instructions = &instructions,
};
