/* The 32-bit x86 machine. */
#include "arch/instruction_set.h"

#include <elf.h>
#include <linux/audit.h>

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI, EIP };

static const struct arch_register registers[] = {
	{ "eax", 6, 0, 11 }, { "ecx", 1, 2, 10 }, { "edx", 2, 3, 9 },
	{ "ebx", 0, 1, 8 },  { "esp", 15, 7, 7 }, { "ebp", 5, 6, 6 },
	{ "esi", 3, 4, 5 },  { "edi", 4, 5, 4 },  { "eip", 12, 8, 14 },
};

static const struct instruction_set instructions = { CS_ARCH_X86, CS_MODE_32, x86_describe };

const struct arch arch_i386 = {
	.name = "i386",
	.elf_machine = EM_386,
	.word_size = 4,
	.registers = registers,
	.register_count = ARRAY_SIZE(registers),
	.pc = EIP,
	.sp = ESP,
	.fp = EBP,
	.return_address = EIP,
	.callee_saved =
		REGISTER_BIT(EBX) | REGISTER_BIT(EBP) | REGISTER_BIT(ESI) | REGISTER_BIT(EDI),
	.kernel_slot_count = 17,
	.call_number_slot = 11,
	.call_result_slot = 6,
	.thread_pointer_slot = NO_SLOT,
	.call_arguments = { EBX, ECX, EDX, ESI, EDI, EBP },
	.audit_arch = AUDIT_ARCH_I386,
	.notes = { 144, 24, 72, 124, 12, 28 },
	.trampolines = {
		/* mov $rt_sigreturn, %eax; int $0x80 */
		{ { 0xb8, 0xad, 0, 0, 0, 0xcd, 0x80 }, 7, 160 },
		/* pop %eax; mov $sigreturn, %eax; int $0x80 */
		{ { 0x58, 0xb8, 0x77, 0, 0, 0, 0xcd, 0x80 }, 8, 4 },
	},
	.instructions = &instructions,
};
