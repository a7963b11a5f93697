/*
 * The last resort: searching the stack for the frame's return address. Stale ones lie all over a
 * stack, so a candidate must follow a call that can lead here, and so must the frames beyond it.
 */
#include "frames/return_slot.h"

#define SCAN_BYTES_MAX (256 * 1024)
/* A call that can't be followed proves little, so it must be near. */
#define WEAK_BYTES_MAX 4096
#define CANDIDATES_MAX 256

/* How well the word at that depth would do as the return address. */
enum merit { MERIT_NONE, MERIT_POSSIBLE, MERIT_LEADS_HERE, MERIT_EXACT };

static enum merit judge(const struct trial *trial, int64_t depth, uint64_t word, enum merit to_beat,
			struct caller *caller)
{
	struct call_check check = trial_check_return(trial, word);
	enum merit merit = check.has_depth                    ? MERIT_EXACT
			   : check.verdict == CALL_LEADS_HERE ? MERIT_LEADS_HERE
							      : MERIT_POSSIBLE;
	struct caller found = { 0 };

	if (!call_fits(check, depth) || merit <= to_beat ||
	    !trial_step_at_depth(trial, depth, &found) ||
	    (merit < MERIT_EXACT && !chain_holds(trial->walk, &found)))
		return MERIT_NONE;
	caller->registers = found.registers;
	return merit;
}

static int64_t bytes_to_scan(struct walk *walk)
{
	uint64_t sp = walk_frame(walk)->sp;
	const struct stack_copy *copy = &walk->thread->stack;
	const struct mapping *mapping = address_space_mapping_at(walk->target->space, sp);
	uint64_t end = mapping ? mapping->end : sp + SCAN_BYTES_MAX;

	if (walk->thread->source != SOURCE_ASLEEP && sp - copy->start < copy->size)
		end = copy->start + copy->size;
	return (int64_t)MIN(end - sp, SCAN_BYTES_MAX);
}

static bool search(const struct trial *trial, struct caller *caller)
{
	struct walk *walk = trial->walk;
	int64_t size = bytes_to_scan(walk);
	enum merit best = MERIT_NONE;
	unsigned candidates = 0;
	uint64_t word;

	for (int64_t depth = 0;
	     depth < size && best < MERIT_LEADS_HERE && candidates < CANDIDATES_MAX;
	     depth += walk->arch->word_size) {
		if (++walk->scan_effort > EFFORT_MAX ||
		    !walk_read_word(walk, walk_frame(walk)->sp + (uint64_t)depth, &word))
			break;

		if (!address_is_code(walk->target, word))
			continue;
		candidates++;

		/* A frame that needs its frame pointer has a size that only the run decides. */
		bool is_near = depth < WEAK_BYTES_MAX || trial->site->rule;
		enum merit merit = judge(trial, depth, word,
					 is_near ? best : MAX(best, MERIT_POSSIBLE), caller);

		best = MAX(best, merit);
	}
	return best > MERIT_NONE;
}

static enum step scan_step(UNUSED void *state, struct walk *walk, struct caller *caller)
{
	struct trial trial = trial_of(walk);
	const struct frame *frame = walk_frame(walk);
	int64_t depth;
	uint64_t word;

	caller->guessed = true;
	if (!arch_pushes_return_address(walk->arch))
		return !frame->is_caller && trial_step_at_depth(&trial, 0, caller) &&
				       call_fits(trial_check_return(
							 &trial,
							 caller->registers.values[walk->arch->pc]),
						 0)
			       ? STEP_STEPPED
			       : STEP_NOT_MINE;
	/* The function's own way out, where it has one, says just where to look. */
	if (frame->module && code_depth_to_return(walk->code, frame->pc, &depth) &&
	    walk_read_word(walk, frame->sp + (uint64_t)depth, &word) &&
	    judge(&trial, depth, word, MERIT_NONE, caller) > MERIT_NONE)
		return STEP_STEPPED;
	return search(&trial, caller) ? STEP_STEPPED : STEP_NOT_MINE;
}

const struct walker scan_walker = { .id = WALKER_SCAN, .step = scan_step };
