/*
 * Stepping out of a function whose return address is in the link register, which /proc doesn't
 * give. Its caller has saved its own return address. The call before that names the caller, whose
 * code then shows where it calls this function.
 */
#include "frames/return_slot.h"

#define SEARCH_BYTES_MAX (64 * 1024)
#define CANDIDATES_MAX 32

/* Whether a frame at that pc, with those registers, would return to the address. */
static bool returns_to(struct walk *walk, const struct registers *registers, uint64_t address)
{
	struct site site = *sites_lookup(walk->sites, registers->values[walk->arch->pc], true);
	struct trial trial = { walk, &site, registers };
	struct caller next = { 0 };

	return site.rule && trial_step_by_rule(&trial, &next) == STEP_STEPPED &&
	       next.registers.values[walk->arch->pc] == address && chain_holds(walk, &next);
}

/*
 * Tries each call by which the function that returns to outer can have come here. A frame that has
 * grown needs its frame pointer; if record is not 0, it is taken to be that.
 */
static bool step_to_call_site(const struct trial *trial, uint64_t outer, uint64_t record,
			      struct caller *caller)
{
	struct walk *walk = trial->walk;
	const struct arch *arch = walk->arch;
	const struct addresses *calls = code_calls_made(walk->code, outer);
	unsigned found[CALL_LEADS_HERE + 1] = { 0 };

	for (size_t i = 0; i < calls->count; i++) {
		struct call_check check = trial_check_return(trial, calls->items[i]);
		struct registers completed = *trial->registers;
		struct caller tried = { 0 };

		registers_set(&completed, arch->return_address, calls->items[i]);
		if (record)
			registers_set(&completed, arch->fp, record);
		if (check.verdict < CALL_POSSIBLE ||
		    rule_apply(trial->site->rule, trial->site->bias, walk, &completed, &tried) !=
			    STEP_STEPPED ||
		    !returns_to(walk, &tried.registers, outer))
			continue;
		if (!found[CALL_LEADS_HERE] && !found[check.verdict])
			caller->registers = tried.registers;
		found[check.verdict]++;
	}
	caller->guessed = record || found[CALL_LEADS_HERE] != 1;
	return found[CALL_POSSIBLE] || found[CALL_LEADS_HERE];
}

/*
 * A caller that was itself called through a pointer can't be named. Its frame record, at slot,
 * still leads to the next frame's, and that one's rule tells how far above sp it lies.
 */
static bool step_over_caller(struct walk *walk, uint64_t slot, uint64_t outer,
			     struct caller *caller)
{
	const struct arch *arch = walk->arch;
	const struct rule *rule = sites_lookup(walk->sites, outer, true)->rule;
	uint64_t fp;

	if (!rule || rule->cfa.kind != RECIPE_OFFSET ||
	    !walk_read_word(walk, slot - arch->word_size, &fp) || fp <= slot)
		return false;

	uint64_t sp = sp_from_record(walk, outer, fp, slot + arch->word_size);

	caller->registers.known = 0;
	registers_set(&caller->registers, arch->pc, outer);
	registers_set(&caller->registers, arch->sp, sp);
	registers_set(&caller->registers, arch->fp, fp);
	caller->guessed = true;
	return sp > slot && chain_holds(walk, caller);
}

enum step trial_step_without_link(const struct trial *trial, struct caller *caller)
{
	struct walk *walk = trial->walk;
	uint64_t sp = trial->registers->values[walk->arch->sp], word;
	unsigned candidates = 0;

	for (uint64_t slot = sp; slot - sp < SEARCH_BYTES_MAX && candidates < CANDIDATES_MAX &&
				 walk_read_word(walk, slot, &word);
	     slot += walk->arch->word_size) {
		uint64_t outer = word & ~walk->target->pointer_tag_bits;
		struct call_check check = trial_check_return(trial, outer);

		if (check.verdict == CALL_ABSENT)
			continue;
		candidates++;
		if (code_calls_made(walk->code, outer)->count > 0
			    ? step_to_call_site(trial, outer, 0, caller) ||
				      step_to_call_site(trial, outer, slot - walk->arch->word_size,
							caller)
			    : check.verdict == CALL_POSSIBLE &&
				      step_over_caller(walk, slot, outer, caller))
			return STEP_STEPPED;
	}
	return STEP_NOT_MINE;
}
