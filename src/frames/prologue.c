/*
 * The prologue walker. A thread read without a stop has no known frame pointer, but most functions
 * keep sp at a fixed distance from it: the code gives the distance, and the call site confirms it.
 */
#include "frames/return_slot.h"

/* A part split off a function, such as foo.cold, starts with a frame already there. */
static bool starts_a_function(const struct trial *trial, uint64_t address)
{
	const struct arch *arch = trial->walk->arch;
	const struct rule *rule = sites_lookup(trial->walk->sites, address, false)->rule;

	return rule && rule->cfa.kind == RECIPE_OFFSET && rule->cfa.number == arch->sp &&
	       rule->cfa.offset == (arch_pushes_return_address(arch) ? arch->word_size : 0);
}

static bool find_depth(const struct trial *trial, int64_t *depth)
{
	const struct site *site = trial->site;
	uint64_t pc = trial->registers->values[trial->walk->arch->pc];
	struct code_range function;

	if (!site->rule || !site->module ||
	    !function_range(site->module, pc - 1 - site->bias, &function))
		return false;
	function.start += site->bias;
	function.end += site->bias;
	return starts_a_function(trial, function.start) &&
	       code_depth_from_entry(trial->walk->code, function, pc, depth);
}

enum step trial_step_by_prologue(const struct trial *trial, struct caller *caller)
{
	int64_t depth;

	if (!find_depth(trial, &depth) || !trial_step_at_depth(trial, depth, caller))
		return STEP_NOT_MINE;

	uint64_t return_address = caller->registers.values[trial->walk->arch->pc];

	return trial_check_return(trial, return_address).verdict >= CALL_POSSIBLE ||
			       sites_lookup(trial->walk->sites, return_address, true)->is_planted
		       ? STEP_STEPPED
		       : STEP_NOT_MINE;
}

/* After a call through a bad pointer, the callee has had no chance to touch the stack. */
static enum step step_out_of_wild_call(const struct trial *trial, struct caller *caller)
{
	if (!trial_step_at_depth(trial, 0, caller))
		return STEP_NOT_MINE;

	uint64_t return_address = caller->registers.values[trial->walk->arch->pc];

	return trial_check_return(trial, return_address).verdict != CALL_ABSENT ? STEP_STEPPED
										: STEP_NOT_MINE;
}

/*
 * On aarch64 the vdso and the PLT have no rules. Code that returns with sp as it is has saved
 * nothing, so the link register still holds its return address.
 */
static bool step_out_of_leaf(const struct trial *trial, struct caller *caller)
{
	struct walk *walk = trial->walk;
	const struct frame *frame = walk_frame(walk);
	int64_t depth;

	return !arch_pushes_return_address(walk->arch) && frame->module && !frame->is_caller &&
	       code_depth_to_return(walk->code, frame->pc, &depth) && depth == 0 &&
	       trial_step_at_depth(trial, 0, caller) &&
	       call_fits(trial_check_return(trial, caller->registers.values[walk->arch->pc]), 0);
}

static enum step prologue_step(UNUSED void *state, struct walk *walk, struct caller *caller)
{
	struct trial trial = trial_of(walk);
	const struct rule *rule = walk->site->rule;

	if (rule && (rule->unchanged & REGISTER_BIT(rule->return_column)) &&
	    !registers_has(&walk->registers, rule->return_column))
		return trial_step_without_link(&trial, caller);
	if (!rule && step_out_of_leaf(&trial, caller))
		return STEP_STEPPED;
	return walk->site->is_code ? trial_step_by_prologue(&trial, caller)
				   : step_out_of_wild_call(&trial, caller);
}

const struct walker prologue_walker = { .id = WALKER_PROLOGUE, .step = prologue_step };
