/* What x86 instructions, 32-bit and 64-bit, do to the flow of control and to the stack. */
#include "arch/instruction_set.h"

static bool is_sp(x86_reg reg)
{
	return reg == X86_REG_RSP || reg == X86_REG_ESP;
}

static bool operand_is_sp(const cs_x86 *x86, unsigned index)
{
	return index < x86->op_count && x86->operands[index].type == X86_OP_REG &&
	       is_sp(x86->operands[index].reg);
}

static enum instruction_flow flow_of(const cs_insn *decoded)
{
	switch (decoded->id) {
	case X86_INS_CALL:
		return FLOW_CALL;
	case X86_INS_JMP:
		return FLOW_JUMP;
	case X86_INS_RET:
		return FLOW_RETURN;
	case X86_INS_UD2:
	case X86_INS_HLT:
	case X86_INS_INT3:
		return FLOW_TRAP;
	case X86_INS_LOOP:
	case X86_INS_LOOPE:
	case X86_INS_LOOPNE:
		return FLOW_BRANCH;
	default:
		return memchr(decoded->detail->groups, CS_GRP_JUMP, decoded->detail->groups_count)
			       ? FLOW_BRANCH
			       : FLOW_NEXT;
	}
}

static uint64_t fixed_address(const struct arch *arch, const cs_insn *decoded)
{
	const cs_x86 *x86 = &decoded->detail->x86;

	for (const cs_x86_op *op = x86->operands; op < x86->operands + x86->op_count; op++) {
		if (op->type != X86_OP_MEM || op->mem.index != X86_REG_INVALID ||
		    op->mem.segment == X86_REG_FS || op->mem.segment == X86_REG_GS)
			continue;
		if (op->mem.base == X86_REG_RIP)
			return decoded->address + decoded->size + (uint64_t)op->mem.disp;
		if (op->mem.base == X86_REG_INVALID)
			return arch_address(arch, (uint64_t)op->mem.disp);
	}
	return 0;
}

/* For an instruction whose destination is sp. */
static void describe_sp_write(const struct arch *arch, const cs_insn *decoded,
			      struct instruction *out)
{
	const cs_x86_op *source = &decoded->detail->x86.operands[1];
	bool adds = decoded->id == X86_INS_ADD;

	if ((adds || decoded->id == X86_INS_SUB) && source->type == X86_OP_IMM)
		out->stack_delta =
			sign_extend((uint64_t)source->imm, arch->word_size) * (adds ? 1 : -1);
	else if (decoded->id == X86_INS_LEA && is_sp(source->mem.base) &&
		 source->mem.index == X86_REG_INVALID)
		out->stack_delta = source->mem.disp;
	else if (decoded->id != X86_INS_CMP && decoded->id != X86_INS_TEST)
		out->stack_effect = STACK_LOST;
}

static void describe_stack(const struct arch *arch, const cs_insn *decoded, struct instruction *out)
{
	const cs_x86 *x86 = &decoded->detail->x86;

	switch (decoded->id) {
	case X86_INS_PUSH:
	case X86_INS_PUSHFD:
	case X86_INS_PUSHFQ:
		out->stack_delta = -arch->word_size;
		break;
	case X86_INS_POP:
	case X86_INS_POPFD:
	case X86_INS_POPFQ:
		out->stack_delta = arch->word_size;
		if (operand_is_sp(x86, 0))
			out->stack_effect = STACK_LOST;
		break;
	case X86_INS_LEAVE:
	case X86_INS_ENTER:
	case X86_INS_PUSHAL:
	case X86_INS_POPAL:
		out->stack_effect = STACK_LOST;
		break;
	default:
		if (operand_is_sp(x86, 0))
			describe_sp_write(arch, decoded, out);
		else if (decoded->id == X86_INS_XCHG && operand_is_sp(x86, 1))
			out->stack_effect = STACK_LOST;
	}
}

void x86_describe(const struct arch *arch, const cs_insn *decoded, struct instruction *out)
{
	const cs_x86 *x86 = &decoded->detail->x86;

	out->flow = flow_of(decoded);
	out->is_padding = decoded->id == X86_INS_NOP || decoded->id == X86_INS_INT3;
	out->memory = fixed_address(arch, decoded);
	if (out->flow != FLOW_NEXT && out->flow != FLOW_RETURN && x86->op_count == 1 &&
	    x86->operands[0].type == X86_OP_IMM)
		out->target = arch_address(arch, (uint64_t)x86->operands[0].imm);
	describe_stack(arch, decoded, out);

	/* A call to the next instruction is how 32-bit code pushes its own address. */
	if (out->flow == FLOW_CALL && arch->word_size == 4 &&
	    out->target == out->address + out->size) {
		out->flow = FLOW_NEXT;
		out->stack_delta = -arch->word_size;
	}
}
