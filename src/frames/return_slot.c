/* Stepping a frame of known depth. */
#include "frames/return_slot.h"

#define LOOKAHEAD_FRAMES 4096

struct call_check trial_check_return(const struct trial *trial, uint64_t address)
{
	struct walk *walk = trial->walk;
	const struct mapping *mapping;

	address &= ~walk->target->pointer_tag_bits;
	mapping = address_space_mapping_at(walk->target->space, address);
	if (!mapping || !(mapping->protection & PROT_EXEC))
		return (struct call_check){ .verdict = CALL_ABSENT };

	struct call_check check =
		code_check_call(walk->code, address, trial->registers->values[walk->arch->pc]);

	if (check.verdict < CALL_POSSIBLE && mapping->image) {
		const struct site *site = sites_lookup(walk->sites, address, true);

		if (site->is_planted && site->rule)
			check.verdict = CALL_POSSIBLE;
	}
	return check;
}

bool trial_step_at_depth(const struct trial *trial, int64_t depth, struct caller *caller)
{
	struct walk *walk = trial->walk;
	const struct arch *arch = walk->arch;
	const struct rule *rule = trial->site->rule;
	uint64_t entry_sp = trial->registers->values[arch->sp] + (uint64_t)depth;
	uint64_t cfa = entry_sp + (arch_pushes_return_address(arch) ? arch->word_size : 0), pc;

	/* The depth gives the register that the rule lacked, and the rule then gives the rest. */
	if (rule && rule->cfa.kind == RECIPE_OFFSET) {
		struct registers completed = *trial->registers;

		registers_set(&completed, rule->cfa.number, cfa - (uint64_t)rule->cfa.offset);
		return rule_apply(rule, trial->site->bias, walk, &completed, caller) ==
		       STEP_STEPPED;
	}
	if (arch_pushes_return_address(arch)) {
		if (!walk_read_word(walk, entry_sp, &pc))
			return false;
	} else if (registers_has(trial->registers, arch->return_address)) {
		pc = trial->registers->values[arch->return_address];
	} else {
		return false;
	}
	/* A frame that has pushed nothing has saved nothing, so it has changed nothing. */
	caller->registers = *trial->registers;
	caller->registers.known &= depth == 0 ? arch->callee_saved : 0;
	registers_set(&caller->registers, arch->sp, cfa);
	registers_set(&caller->registers, arch->pc, pc);
	return true;
}

uint64_t sp_from_record(struct walk *walk, uint64_t return_address, uint64_t fp, uint64_t bound)
{
	const struct arch *arch = walk->arch;
	const struct rule *rule =
		sites_lookup(walk->sites, return_address & ~walk->target->pointer_tag_bits, true)
			->rule;

	if (!rule || rule->cfa.kind != RECIPE_OFFSET || rule->cfa.number != arch->sp)
		return bound;
	for (const struct recipe *saved = rule->saved; saved < rule->saved + rule->count; saved++)
		if (saved->number == arch->fp)
			return fp - (uint64_t)saved->offset - (uint64_t)rule->cfa.offset;
	return bound;
}

enum step trial_step_by_rule(const struct trial *trial, struct caller *caller)
{
	enum step step = rule_apply(trial->site->rule, trial->site->bias, trial->walk,
				    trial->registers, caller);

	return step == STEP_NEEDS_REGISTERS ? trial_step_by_prologue(trial, caller) : step;
}

bool chain_holds(struct walk *walk, const struct caller *first)
{
	struct registers registers = first->registers;

	for (int i = 0; i < LOOKAHEAD_FRAMES; i++) {
		struct site site =
			*sites_lookup(walk->sites, registers.values[walk->arch->pc], true);
		struct trial trial = { walk, &site, &registers };
		struct caller next = { 0 };

		if (++walk->scan_effort > EFFORT_MAX)
			return false;
		if (!site.module || !site.rule || site.is_planted)
			return true;

		enum step step = trial_step_by_rule(&trial, &next);

		if (step != STEP_STEPPED)
			return step != STEP_FAILED;

		uint64_t return_address = next.registers.values[walk->arch->pc];

		if (next.registers.values[walk->arch->sp] <= registers.values[walk->arch->sp] ||
		    (trial_check_return(&trial, return_address).verdict < CALL_POSSIBLE &&
		     !sites_lookup(walk->sites, return_address, true)->is_planted))
			return false;
		registers = next.registers;
	}
	return true;
}
