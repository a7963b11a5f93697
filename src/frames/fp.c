/* The frame-pointer walker. */
#include "frames/return_slot.h"

#define NEARER_BYTES_MAX 1024

/* Whether the stack holds a call that surely leads here, before the slot at that depth. */
static bool has_nearer_return(const struct trial *trial, int64_t limit)
{
	struct walk *walk = trial->walk;
	uint64_t word;

	for (int64_t depth = 0; depth < MIN(limit, NEARER_BYTES_MAX) &&
				walk_read_word(walk, walk_frame(walk)->sp + (uint64_t)depth, &word);
	     depth += walk->arch->word_size) {
		if (!address_is_code(walk->target, word))
			continue;

		struct call_check check = trial_check_return(trial, word);

		if (check.verdict == CALL_LEADS_HERE && call_fits(check, depth))
			return true;
	}
	return false;
}

/*
 * Code without unwind tables may keep no frame pointer either. The register then holds an outer
 * frame's, and following it would drop frames unnoticed. So the link is checked against the code.
 */
static bool link_is_credible(struct walk *walk, uint64_t slot, uint64_t return_address,
			     bool *guessed)
{
	struct trial trial = trial_of(walk);
	struct call_check check = trial_check_return(&trial, return_address);
	int64_t depth = (int64_t)(slot - walk_frame(walk)->sp), by_code;

	*guessed = check.verdict != CALL_LEADS_HERE;
	if (!arch_pushes_return_address(walk->arch))
		return check.verdict >= CALL_POSSIBLE;
	if (*guessed && code_depth_to_return(walk->code, walk_frame(walk)->pc, &by_code)) {
		*guessed = false;
		return by_code == depth && check.verdict >= CALL_POSSIBLE;
	}
	return call_fits(check, depth) && !(*guessed && has_nearer_return(&trial, depth));
}

static enum step fp_step(UNUSED void *state, struct walk *walk, struct caller *caller)
{
	const struct arch *arch = walk->arch;
	const struct frame *frame = walk_frame(walk);

	if (!registers_has(&walk->registers, arch->fp))
		return STEP_NEEDS_REGISTERS;

	uint64_t fp = walk->registers.values[arch->fp], slot = fp + arch->word_size;
	uint64_t saved_fp, return_address;

	if (fp < frame->sp || fp % arch->word_size || !walk_read_word(walk, fp, &saved_fp) ||
	    !walk_read_word(walk, slot, &return_address))
		return STEP_NOT_MINE;
	if (frame->module && !frame->named_by_runtime) {
		if (!link_is_credible(walk, slot, return_address, &caller->guessed))
			return STEP_NOT_MINE;
	} else if (!address_is_code(walk->target,
				    return_address & ~walk->target->pointer_tag_bits)) {
		return STEP_NOT_MINE;
	}

	uint64_t sp = slot + arch->word_size;

	if (!arch_pushes_return_address(arch)) {
		if (frame->module && !frame->named_by_runtime)
			sp = MAX(sp, sp_from_record(walk, return_address, saved_fp, sp));
		caller->guessed = true;
	}
	registers_set(&caller->registers, arch->pc, return_address);
	registers_set(&caller->registers, arch->sp, sp);
	registers_set(&caller->registers, arch->fp, saved_fp);
	return STEP_STEPPED;
}

const struct walker fp_walker = { .id = WALKER_FP, .step = fp_step };
