/* The frame from which a program's data is looked at, and the memory as that frame saw it. */
#pragma once

#include "inspect/look.h"
#include "symbols/data/catalog.h"
#include "symbols/data/frame_scope.h"
#include "targets/remote.h"

/* Why there is no value to show. */
enum absence {
	PRESENT,
	ABSENT_OPTIMIZED_OUT,
	ABSENT_REGISTER,  /* the look didn't capture the one that is needed */
	ABSENT_NOT_SAVED, /* a register that the frame's call has overwritten */
	ABSENT_UNREADABLE,
	ABSENT_STALE, /* on a part of the stack that wasn't copied, and the thread has run since */
	ABSENT_GUESSED_FRAME,
	ABSENT_FRAME_NOT_SET_UP,
	ABSENT_SYNTHETIC_POINTER,
	ABSENT_UNALLOCATED, /* a thread-local of a library that the thread hasn't used */
	ABSENT_INCOMPLETE_TYPE,
	ABSENT_UNSUPPORTED,
	ABSENT_DAMAGED, /* its parts contradict each other */
};
extern const char *const absence_names[];

/* What is learnt of a target's debug information, kept for as long as the target is open. */
struct catalog *target_catalog_new(struct target *t);
void target_catalog_free(struct catalog *catalog);

/* Steps through the images, the executable's first. Start with *position at 0. */
const struct image *target_next_image(struct target *t, size_t *position);

/* A source-level frame: a machine frame, and a depth along its chain of inlined calls. */
struct frame_place {
	const struct task *task;
	size_t frame, depth;
};

/* The frame with that number in a printed stack. False if the stack is shorter. */
bool frame_place_find(const struct task *task, size_t number, struct frame_place *out);

/* The number of the call that is at location, which is one of frame's chain. */
size_t frame_place_number(const struct task *task, const struct frame *frame,
			  const struct location *location);

/* The number that a frame of before has in a later look at the task; 0 if it has returned. */
size_t frame_place_follow(const struct task *before, size_t number, const struct task *after);

/* How many frames a printed stack has. */
size_t frame_place_count(const struct task *task);

static inline const struct frame *frame_place_frame(const struct frame_place *place)
{
	return &place->task->trace->frames.items[place->frame];
}

/* NULL if the frame is nameless. */
const struct location *frame_place_location(const struct frame_place *place);

/* The image that holds the frame's code, or NULL. */
const struct image *frame_place_image(const struct frame_place *place, struct target *t);

/* The DWARF number, or -1. pc, sp and fp go on any machine, and eax stands for rax. */
int register_named(const struct arch *arch, const char *name);

/* The registers that are certain to be the frame's. */
struct registers frame_place_registers(const struct frame_place *place, const struct arch *arch);

/* Why a register isn't among them. */
enum absence frame_place_register_absence(const struct frame_place *place, const struct arch *arch,
					  unsigned number);

struct focus {
	struct target *target;
	struct catalog *catalog;
	struct frame_place place; /* its thread is NULL if there is no frame */
	struct remote memory;
	VECTOR(void *) allocations;
	unsigned skipping;   /* how many operands that C wouldn't evaluate are being parsed */
	struct error *error; /* the first thing that was wrong with an expression */
};

/* NULL unless the frame is a thread's. */
static inline const struct thread_snapshot *focus_thread(const struct focus *focus)
{
	return focus->place.task ? focus->place.task->thread : NULL;
}

struct focus focus_on(struct target *t, struct catalog *catalog, struct frame_place place);

/* Ends the life of every value and reading that was made through it. */
void focus_release(struct focus *focus);

/* Zeroed memory that lasts until then. */
void *focus_allocate(struct focus *focus, size_t size);

/* Hands allocated memory over, to last as long. It may be NULL. */
void *focus_keep(struct focus *focus, void *memory);

void focus_fail(struct focus *focus, const char *fmt, ...) PRINTF(2, 3);

/* The frame's blocks. False if it has no debug information. */
bool frame_place_scope(const struct frame_place *place, struct frame_scope *out);

/* Reads the thread's stack as it was at the look, and other memory as it is now. */
enum absence focus_read(struct focus *focus, uint64_t address, void *buffer, size_t size);
enum absence focus_read_uint(struct focus *focus, uint64_t address, size_t size, uint64_t *out);

/* "name" or "name+0x10" for an address inside a symbol, else NULL. */
const char *focus_symbol(struct focus *focus, uint64_t address);
