/* Turning what libdw decodes from .eh_frame and .debug_frame into a rule. */
#include "frames/rule.h"

#include <dwarf.h>

static struct rule *rule_new(const struct arch *arch)
{
	return xcalloc(1, sizeof(struct rule) + arch->register_count * sizeof(struct recipe));
}

static struct recipe expression_recipe(unsigned number, const Dwarf_Op *ops, size_t count)
{
	return (struct recipe){
		.number = (uint8_t)number,
		.kind = RECIPE_EXPRESSION,
		.op_count = (uint32_t)count,
		.ops = xmemdup(ops, count * sizeof(*ops), count * sizeof(*ops)),
	};
}

static struct recipe saved_recipe(unsigned number, const Dwarf_Op *ops, size_t count)
{
	if (ops[0].atom != DW_OP_call_frame_cfa || count > 2 ||
	    (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return expression_recipe(number, ops, count);
	return (struct recipe){ .number = (uint8_t)number,
				.offset = count == 2 ? (int64_t)ops[1].number : 0 };
}

static void decode_register(const struct arch *arch, Dwarf_Frame *frame, unsigned number,
			    struct rule *rule)
{
	Dwarf_Op space[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)number, space, &ops, &count) != 0)
		return;
	if (count > 0) {
		/* libdw spells out the default that sp is the CFA, which rule_apply knows. */
		if (number != arch->sp || count != 2 || ops[1].atom != DW_OP_stack_value ||
		    ops[0].atom != DW_OP_call_frame_cfa)
			rule->saved[rule->count++] = saved_recipe(number, ops, count);
	} else if (number == rule->return_column) {
		rule->is_outermost = ops != NULL;
		rule->unchanged |= ops || number == arch->pc ? 0 : REGISTER_BIT(number);
	} else {
		/* libdw's defaults get rbx and rax the wrong way round, so go by the ABI. */
		rule->unchanged |= arch->callee_saved & REGISTER_BIT(number);
	}
}

static void note_if_plain(const struct arch *arch, struct rule *rule)
{
	int64_t lowest = 0;

	if (arch->word_size != sizeof(uint64_t) || rule->is_signal ||
	    rule->cfa.kind != RECIPE_OFFSET)
		return;
	for (const struct recipe *saved = rule->saved; saved < rule->saved + rule->count; saved++) {
		if (saved->kind != RECIPE_OFFSET || saved->number == arch->sp ||
		    saved->offset > -arch->word_size || saved->offset < INT32_MIN)
			return;
		if (saved->number == rule->return_column)
			rule->return_offset = (int32_t)saved->offset;
		lowest = MIN(lowest, saved->offset);
	}
	rule->saved_bytes = rule->return_offset ? (uint32_t)-lowest : 0;
}

static Dwarf_Frame *frame_from(Dwarf_CFI *cfi, uint64_t address)
{
	Dwarf_Frame *frame;

	return cfi && dwarf_cfi_addrframe(cfi, address, &frame) == 0 ? frame : NULL;
}

struct rule *rule_decode(const struct arch *arch, struct module *module, uint64_t address)
{
	SCOPED(memory_drop)
	Dwarf_Frame *frame = frame_from(module_eh_frame(module), address)
				     ?: frame_from(module_debug_frame(module), address);
	bool is_signal = false;
	int column = frame ? dwarf_frame_info(frame, NULL, NULL, &is_signal) : -1;
	Dwarf_Op *ops;
	size_t count;

	if (column < 0 || column >= arch->register_count ||
	    dwarf_frame_cfa(frame, &ops, &count) != 0 || count == 0)
		return NULL;

	struct rule *rule = rule_new(arch);

	rule->return_column = (uint8_t)column;
	rule->is_signal = is_signal;
	if (count == 1 && ops[0].atom == DW_OP_bregx && ops[0].number < arch->register_count)
		rule->cfa = (struct recipe){ .number = (uint8_t)ops[0].number,
					     .offset = (int64_t)ops[0].number2 };
	else
		rule->cfa = expression_recipe(0, ops, count);
	for (unsigned number = 0; number < arch->register_count; number++)
		decode_register(arch, frame, number, rule);
	note_if_plain(arch, rule);
	return rule;
}

struct rule *rule_for_trampoline(const struct arch *arch, struct cursor code)
{
	const struct arch_trampoline *trampoline = arch->trampolines;

	while (trampoline->code_size &&
	       (code.left < trampoline->code_size ||
		memcmp(code.at, trampoline->code, trampoline->code_size) != 0))
		trampoline++;
	if (!trampoline->code_size)
		return NULL;

	struct rule *rule = rule_new(arch);

	rule->cfa = (struct recipe){ .number = arch->sp, .offset = trampoline->context_offset };
	rule->return_column = arch->pc;
	rule->is_signal = true;
	for (uint8_t number = 0; number < arch->register_count; number++)
		rule->saved[rule->count++] = (struct recipe){
			.number = number,
			.offset = arch->registers[number].signal_slot * arch->word_size,
		};
	return rule;
}

void rule_free(struct rule *rule)
{
	if (!rule)
		return;
	free(rule->cfa.ops);
	for (unsigned i = 0; i < rule->count; i++)
		free(rule->saved[i].ops);
	free(rule);
}
