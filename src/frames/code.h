/*
 * Reading machine code for what unwind tables don't tell: how deep a frame is, and whether a
 * return address belongs to it. Depths are bytes below sp at the function's entry. All is cached.
 */
#pragma once

#include "base/addresses.h"
#include "frames/site.h"

struct code;

struct code *code_new(struct target *t);
void code_free(struct code *code);

/* The depth at pc, found by following the function from its start. False unless it is fixed. */
bool code_depth_from_entry(struct code *code, struct code_range function, uint64_t pc,
			   int64_t *depth);

/* The depth at pc, found by following the code on to its return. False unless it is fixed. */
bool code_depth_to_return(struct code *code, uint64_t pc, int64_t *depth);

struct call_check {
	enum {
		CALL_ABSENT,    /* the instruction before the address is no call */
		CALL_ELSEWHERE, /* it calls something that can't get to pc */
		CALL_POSSIBLE,  /* it is indirect, or what it calls can't be followed */
		CALL_LEADS_HERE,
	} verdict;
	bool has_depth; /* at pc, had that call been made */
	int64_t depth;
};

/* Whether return_address can be that of a frame at pc, perhaps through a PLT or tail jumps. */
struct call_check code_check_call(struct code *code, uint64_t return_address, uint64_t pc);

/* Whether the check allows a frame of that depth. */
static inline bool call_fits(struct call_check check, int64_t depth)
{
	return check.verdict >= CALL_POSSIBLE && (!check.has_depth || check.depth == depth);
}

/*
 * Where each call returns to, in the function that was called just before return_address. Empty if
 * that call is indirect.
 */
const struct addresses *code_calls_made(struct code *code, uint64_t return_address);
