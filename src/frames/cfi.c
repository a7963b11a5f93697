/* The CFI walker: applying a rule. */
#include "frames/expression.h"
#include "frames/site.h"

static bool read_for_expression(void *walk, uint64_t address, void *buffer, size_t size)
{
	return walk_read(walk, address, buffer, size);
}

struct application {
	struct walk *walk;
	const struct registers *registers;
	uint64_t bias, cfa;
};

static enum expression_status evaluate(const struct application *a, const struct recipe *recipe,
				       uint64_t *result, bool *is_value)
{
	struct expression_context context = {
		.arch = a->walk->arch,
		.registers = a->registers,
		.read = read_for_expression,
		.context = a->walk,
		.bias = a->bias,
		.cfa = a->cfa,
	};

	return expression_evaluate(recipe->ops, recipe->op_count, &context, result, is_value);
}

static enum expression_status find_cfa(struct application *a, const struct recipe *recipe)
{
	bool is_value;

	if (recipe->kind == RECIPE_EXPRESSION)
		return evaluate(a, recipe, &a->cfa, &is_value);
	if (!registers_has(a->registers, recipe->number))
		return EXPRESSION_NEEDS_REGISTER;
	a->cfa = arch_address(a->walk->arch,
			      a->registers->values[recipe->number] + (uint64_t)recipe->offset);
	return EXPRESSION_OK;
}

static enum expression_status recover(const struct application *a, const struct recipe *recipe,
				      uint64_t *value)
{
	const struct arch *arch = a->walk->arch;
	uint64_t address = arch_address(arch, a->cfa + (uint64_t)recipe->offset);

	if (recipe->kind == RECIPE_EXPRESSION) {
		bool is_value;
		enum expression_status status = evaluate(a, recipe, &address, &is_value);

		*value = address;
		if (status != EXPRESSION_OK || is_value)
			return status;
	} else if (address < a->registers->values[arch->sp] &&
		   address < a->walk->thread->stack.start && a->walk->current == 0 &&
		   registers_has(a->registers, recipe->number)) {
		/* An epilogue has popped it already, and the copy starts above its old slot. */
		*value = a->registers->values[recipe->number];
		return EXPRESSION_OK;
	}
	return walk_read_word(a->walk, address, value) ? EXPRESSION_OK : EXPRESSION_UNREADABLE;
}

static enum step step_for(enum expression_status status, struct caller *caller)
{
	if (status == EXPRESSION_NEEDS_REGISTER)
		return STEP_NEEDS_REGISTERS;
	if (status == EXPRESSION_UNREADABLE)
		return step_failed(caller, END_UNREADABLE_MEMORY);
	return STEP_NOT_MINE;
}

enum step rule_apply(const struct rule *rule, uint64_t bias, struct walk *walk,
		     const struct registers *registers, struct caller *caller)
{
	struct application a = { walk, registers, bias, 0 };
	struct registers *out = &caller->registers;

	if (rule->is_outermost)
		return STEP_OUTERMOST;

	enum expression_status status = find_cfa(&a, &rule->cfa);

	if (status != EXPRESSION_OK)
		return step_for(status, caller);
	registers_copy(out, registers, rule->unchanged);
	registers_set(out, walk->arch->sp, a.cfa);
	for (const struct recipe *recipe = rule->saved; recipe < rule->saved + rule->count;
	     recipe++) {
		uint64_t value;

		status = recover(&a, recipe, &value);
		if (status == EXPRESSION_OK)
			registers_set(out, recipe->number, value);
		else if (recipe->number == rule->return_column)
			return step_for(status, caller);
	}
	if (!registers_has(out, rule->return_column))
		return STEP_NEEDS_REGISTERS;
	/* The link register now holds the way back here, and not what the caller had in it. */
	out->known &= ~REGISTER_BIT(rule->return_column);
	registers_set(out, walk->arch->pc,
		      out->values[rule->return_column] &
			      ~(rule->is_signal ? 0 : walk->target->pointer_tag_bits));
	caller->interrupted = rule->is_signal;
	return STEP_STEPPED;
}

static enum step cfi_step(UNUSED void *state, struct walk *walk, struct caller *caller)
{
	const struct site *site = walk->site;

	return site->rule ? rule_apply(site->rule, site->bias, walk, &walk->registers, caller)
			  : STEP_NOT_MINE;
}

const struct walker cfi_walker = { .id = WALKER_CFI, .step = cfi_step };
