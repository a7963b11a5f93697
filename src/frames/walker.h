/*
 * What a frame walker implements, and what it may use.
 *
 * The loop adds a frame for the current registers, then asks each walker in turn to step to that
 * frame's caller. A runtime's walker also names the frame, and may add more.
 */
#pragma once

#include "frames/trace.h"
#include "targets/target.h"

/* One thread's walk. Walkers read it, and change it only through the walk_* functions. */
struct walk {
	struct target *target;
	const struct arch *arch;
	const struct thread_snapshot *thread;
	struct trace *trace;
	struct registers registers; /* of the current frame */
	size_t current;             /* its index in the trace */
	const struct site *site;    /* what is known of its pc */
	enum walker_id walker;      /* the one that is being asked */
	struct unwinder *unwinder;
	struct sites *sites;
	struct code *code;
	size_t max_frames;
	size_t scan_effort;
	bool keep_registers;
	bool read_past_copy; /* the walk needed more of the stack than the snapshot holds */
	bool lacked_registers, met_unknown_pc;
	bool guessing; /* a guess was made, on which all later frames rest */
};

enum step {
	STEP_STEPPED, /* the caller is filled in */
	STEP_NOT_MINE,
	STEP_OUTERMOST,
	STEP_NEEDS_REGISTERS, /* a rule needs one that is unknown; later walkers may do without */
	STEP_FAILED,          /* ends the walk, for the caller's `failure` */
};

/* What a step found. It starts with no register known and every flag false. */
struct caller {
	struct registers registers; /* at least pc and sp */
	bool interrupted;           /* pc is exact and no return address, as above a signal frame */
	bool switched_stack;        /* sp need not have risen */
	bool guessed;
	enum trace_end failure;
};

/* Only step or finish is required. */
struct walker {
	/* Whom its frames are credited to. A runtime's own walker leaves this out. */
	enum walker_id id;
	/* A native walker's state for one target, or NULL if it is of no use there. */
	void *(*open)(struct target *t);
	void (*close)(void *state);
	enum step (*step)(void *state, struct walk *walk, struct caller *caller);
	/* Names the current frame of a chain that was recorded, and needs no stepping. */
	void (*name)(void *state, struct walk *walk);
	/* The walk has ended: merge in frames, or resume it across a gap. */
	void (*finish)(void *state, struct walk *walk);
	bool ignores_modules; /* step does nothing for a frame inside one */
};

extern const struct walker cfi_walker, prologue_walker, libunwind_walker, fp_walker, scan_walker;

static inline struct frame *walk_frame(const struct walk *walk)
{
	return &walk->trace->frames.items[walk->current];
}

/* Whether a call pushes its return address, rather than leave it in a link register. */
static inline bool arch_pushes_return_address(const struct arch *arch)
{
	return arch->return_address == arch->pc;
}

static inline bool address_is_code(const struct target *t, uint64_t address)
{
	const struct mapping *mapping = address_space_mapping_at(t->space, address);

	return mapping && (mapping->protection & PROT_EXEC);
}

/* walk_read's way where the copy falls short. */
bool walk_read_uncopied(struct walk *walk, uint64_t address, void *buffer, size_t size);

/* Reads from the copied stack where that covers the address, else from the target. */
static inline bool walk_read(struct walk *walk, uint64_t address, void *buffer, size_t size)
{
	const struct stack_copy *copy = &walk->thread->stack;
	uint64_t within = address - copy->start;

	if (within >= copy->size || size > copy->size - within)
		return walk_read_uncopied(walk, address, buffer, size);
	memcpy(buffer, copy->bytes + within, size);
	return true;
}

static inline bool walk_read_word(struct walk *walk, uint64_t address, uint64_t *out)
{
	uint64_t word = 0;
	bool read = walk->arch->word_size == 8 ? walk_read(walk, address, &word, 8)
					       : walk_read(walk, address, &word, 4);

	*out = le64toh(word);
	return read;
}

/* Gives the current frame a runtime's names, and credits it to the walker. */
void walk_name_frame(struct walk *walk, const struct location *location);

/*
 * Inserts a frame at index, with no registers; its module and offset are filled from its pc.
 * At the frame limit the outermost frame gives way, and false says that it was this one.
 */
bool walk_insert_frame(struct walk *walk, size_t index, struct frame frame);

/* From finish: drops the frames from index on, and walks on from caller. */
void walk_resume(struct walk *walk, size_t index, const struct caller *caller);

/* Shorthand for a step that fails. */
static inline enum step step_failed(struct caller *caller, enum trace_end failure)
{
	caller->failure = failure;
	return STEP_FAILED;
}
