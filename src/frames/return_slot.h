/* What the walkers without a usable rule share: stepping a frame once its depth is known. */
#pragma once

#include "frames/code.h"

/* Words read and frames tried in one walk, which a crafted stack could otherwise multiply. */
#define EFFORT_MAX 1000000

/* A frame to step: the walk's current one, or one further out that is being tried. */
struct trial {
	struct walk *walk;
	const struct site *site;
	const struct registers *registers;
};

static inline struct trial trial_of(struct walk *walk)
{
	return (struct trial){ walk, walk->site, &walk->registers };
}

/* Whether address can be where the frame returns to. */
struct call_check trial_check_return(const struct trial *trial, uint64_t address);

/* Fills in the caller, supposing that sp is depth bytes below its value at the function's entry. */
bool trial_step_at_depth(const struct trial *trial, int64_t depth, struct caller *caller);

/*
 * The sp of the frame at return_address, whose frame pointer is fp. Where a frame record may lie
 * anywhere in its frame, only that frame's rule tells; without one it is the bound that is given.
 */
uint64_t sp_from_record(struct walk *walk, uint64_t return_address, uint64_t fp, uint64_t bound);

/* The prologue walker's step, for any frame. */
enum step trial_step_by_prologue(const struct trial *trial, struct caller *caller);

/* Steps a frame that has a rule, with its prologue's help if a register is unknown. */
enum step trial_step_by_rule(const struct trial *trial, struct caller *caller);

/* Steps a frame whose rule needs the link register, when that is unknown. */
enum step trial_step_without_link(const struct trial *trial, struct caller *caller);

/* Whether the frames from first on are sound. A stale chain breaks where live ones overwrote it. */
bool chain_holds(struct walk *walk, const struct caller *first);
