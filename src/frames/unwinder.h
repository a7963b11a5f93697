/* The unwind loop, and the walkers' state for one target. */
#pragma once

#include "frames/walker.h"

enum unwind_method { UNWIND_AUTO, UNWIND_LIBUNWIND };
extern const char *const unwind_method_names[];

/* No walk goes further, whatever is asked. */
#define FRAMES_MAX 2000000

struct unwind_options {
	enum unwind_method method;
	size_t max_frames; /* 0 for all */
	bool keep_registers;
};

/* What a better capture would add. */
struct unwind_wants {
	bool registers;  /* the walk ended or guessed for lack of one */
	bool more_stack; /* it read past the copy, which holds only if the thread stood still */
	bool mappings;   /* it met a pc that the address space doesn't know */
};

struct open_walker {
	const struct walker *walker;
	void *state;
	enum walker_id id;
};

struct walker_list {
	struct open_walker *items;
	size_t count, capacity;
};

/* Adds the walkers that go before the native ones. It is called when the set of images changes. */
typedef void list_walkers_fn(void *context, struct walker_list *walkers);

struct unwinder;

/* t is borrowed. */
struct unwinder *unwinder_new(struct target *t, list_walkers_fn *list_walkers, void *context);
void unwinder_free(struct unwinder *unwinder);

/* Closes the walkers and frees their caches, until the next walk. */
void unwinder_rest(struct unwinder *unwinder);

/* Replaces the contents of trace, which is zeroed or was used before. */
struct unwind_wants unwinder_walk(struct unwinder *unwinder, const struct thread_snapshot *thread,
				  const struct unwind_options *options, struct trace *trace);

/*
 * Makes trace of the addresses that the kernel found by frame pointers, as far as they are code.
 * The first is the pc.
 */
void unwinder_follow(struct unwinder *unwinder, const struct thread_snapshot *thread,
		     const uint64_t *addresses, size_t count, struct trace *trace);
