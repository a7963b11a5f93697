/* The 64-bit Arm machine. */
#include "arch/instruction_set.h"

#include <elf.h>
#include <linux/audit.h>

enum { X19 = 19, FP = 29, LR, SP, PC };

/* Every numbering agrees on this machine. */
#define X(n)                    \
	{                       \
		"x" #n, n, n, n \
	}

static const struct arch_register registers[] = {
	X(0),
	X(1),
	X(2),
	X(3),
	X(4),
	X(5),
	X(6),
	X(7),
	X(8),
	X(9),
	X(10),
	X(11),
	X(12),
	X(13),
	X(14),
	X(15),
	X(16),
	X(17),
	X(18),
	X(19),
	X(20),
	X(21),
	X(22),
	X(23),
	X(24),
	X(25),
	X(26),
	X(27),
	X(28),
	X(29),
	X(30),
	{ "sp", SP, SP, SP },
	{ "pc", PC, PC, PC },
};

static enum instruction_flow flow_of(const cs_insn *decoded)
{
	arm64_cc condition = decoded->detail->arm64.cc;

	switch (decoded->id) {
	case ARM64_INS_BL:
	case ARM64_INS_BLR:
		return FLOW_CALL;
	case ARM64_INS_B:
		return condition == ARM64_CC_INVALID || condition == ARM64_CC_AL ? FLOW_JUMP
										 : FLOW_BRANCH;
	case ARM64_INS_BR:
		return FLOW_JUMP;
	case ARM64_INS_CBZ:
	case ARM64_INS_CBNZ:
	case ARM64_INS_TBZ:
	case ARM64_INS_TBNZ:
		return FLOW_BRANCH;
	case ARM64_INS_RET:
		return FLOW_RETURN;
	case ARM64_INS_BRK:
		return FLOW_TRAP;
	default:
		return FLOW_NEXT;
	}
}

static bool is_sp(const cs_arm64_op *op)
{
	return op->type == ARM64_OP_REG && op->reg == ARM64_REG_SP;
}

static void describe_stack(const cs_insn *decoded, struct instruction *out)
{
	const cs_arm64 *arm = &decoded->detail->arm64;
	const cs_arm64_op *ops = arm->operands, *last = &ops[arm->op_count - 1];
	bool adds = decoded->id == ARM64_INS_ADD;
#if CS_API_MAJOR >= 6
	bool writes_back = decoded->detail->writeback;
#else
	bool writes_back = arm->writeback;
#endif

	for (const cs_arm64_op *op = ops; writes_back && op <= last; op++)
		if (op->type == ARM64_OP_MEM && op->mem.base == ARM64_REG_SP)
			out->stack_delta = op == last ? op->mem.disp : last->imm;
	if (!is_sp(&ops[0]) || decoded->id == ARM64_INS_CMP)
		return;
	if ((adds || decoded->id == ARM64_INS_SUB) && is_sp(&ops[1]) && last->type == ARM64_OP_IMM)
		out->stack_delta = (last->imm << last->shift.value) * (adds ? 1 : -1);
	else
		out->stack_effect = STACK_LOST;
}

static void describe(UNUSED const struct arch *arch, const cs_insn *decoded,
		     struct instruction *out)
{
	const cs_arm64 *arm = &decoded->detail->arm64;

	out->flow = flow_of(decoded);
	out->is_padding = decoded->id == ARM64_INS_NOP;
	if (arm->op_count == 0)
		return;

	const cs_arm64_op *last = &arm->operands[arm->op_count - 1];

	if (out->flow != FLOW_NEXT && out->flow != FLOW_TRAP && last->type == ARM64_OP_IMM)
		out->target = (uint64_t)last->imm;
	describe_stack(decoded, out);
}

/* adrp x16, PAGE; ldr x17, [x16, #OFFSET]; add x16, x16, #OFFSET; br x17 */
uint64_t arch_stub_slot(const struct arch *arch, struct cursor code, uint64_t address)
{
	uint32_t adrp = cursor_u32(&code), ldr = cursor_u32(&code);

	cursor_u32(&code);
	if (arch != &arch_aarch64 || cursor_u32(&code) != 0xd61f0220 ||
	    (adrp & 0x9f00001f) != 0x90000010 || (ldr & 0xffc003ff) != 0xf9400211)
		return 0;

	uint64_t pages = (adrp >> 5 & 0x7ffff) << 2 | (adrp >> 29 & 3), sign = 1U << 20;

	return (address & ~UINT64_C(0xfff)) + (((pages ^ sign) - sign) << 12) +
	       (uint64_t)(ldr >> 10 & 0xfff) * 8;
}

static const struct instruction_set instructions = { CS_ARCH_ARM64, CS_MODE_ARM, describe };

const struct arch arch_aarch64 = {
	.name = "aarch64",
	.elf_machine = EM_AARCH64,
	.word_size = 8,
	.registers = registers,
	.register_count = ARRAY_SIZE(registers),
	.pc = PC,
	.sp = SP,
	.fp = FP,
	.return_address = LR,
	.callee_saved = REGISTER_BIT(FP + 1) - REGISTER_BIT(X19),
	.kernel_slot_count = 34,
	.call_number_slot = NO_SLOT,
	.call_result_slot = 0,
	.thread_pointer_slot = NO_SLOT,
	.call_arguments = { 0, 1, 2, 3, 4, 5 },
	.audit_arch = AUDIT_ARCH_AARCH64,
	.glibc_thread_block = 3500,
	.notes = { 392, 32, 112, 136, 24, 40 },
	/* mov x8, #rt_sigreturn; svc #0 */
	.trampolines = { { { 0x68, 0x11, 0x80, 0xd2, 0x01, 0, 0, 0xd4 }, 8, 312 } },
	.instructions = &instructions,
};
