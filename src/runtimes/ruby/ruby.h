/* One target's Ruby: what the files of this folder share. */
#pragma once

#include "frames/task.h"
#include "runtimes/scripts.h"

/* What differs between releases. Any other offset is beside the code that reads it. */
struct ruby_layout {
	const char *version; /* how ruby_version starts */
	uint64_t thread_context, frame_size, code_lines;
	bool length_in_flags;           /* of a string that lies inside its object */
	uint64_t gvl_holder, gvl_queue; /* from the head of a ractor's list of threads */
};

struct ruby_thread {
	uint64_t address, context;
};

struct ruby {
	struct target *target;
	const struct image *image;
	const struct ruby_layout *layout;
	struct remote memory;
	uint64_t vm, names; /* each is 0 until it is found */
	unsigned searches;

	/* Of the main ractor. These last for one look. */
	bool threads_listed;
	VECTOR(struct ruby_thread) threads;
	uint64_t list_head;

	struct map tids; /* pid_t, by the address of each thread that a walk has met */
	struct interpreted_stack stack;
};

extern const struct language ruby_language;

/* The low bits of an object's first word. */
enum { TYPE_MASK = 31, TYPE_STRING = 5, TYPE_ARRAY = 7, TYPE_DATA = 12 };

enum {
	CONTEXT_STACK = 0,
	CONTEXT_STACK_WORDS = 8,
	CONTEXT_FRAME = 16,
	CONTEXT_TAG = 24,
	CONTEXT_FIBER = 40,
	CONTEXT_THREAD = 48,
};

/* vm.c: lists the threads, if that has not been done in this look. */
void ruby_list_threads(struct ruby *ruby);

/* vm.c: the caller frees each. NULL for anything else than a string, or a name that is known. */
char *ruby_string(struct ruby *ruby, uint64_t string);
char *ruby_name(struct ruby *ruby, uint64_t id);

/* vm.c: 0 unless it is an array that has such an item. */
uint64_t ruby_array_item(struct ruby *ruby, uint64_t array, uint64_t index);

/* walker.c */
extern const struct walker ruby_walker;

/* walker.c: the object whose C method a context is in, and that method's name; else NULL. */
char *ruby_current_method(struct ruby *ruby, uint64_t context, uint64_t *receiver);

/* waits.c */
void ruby_explain_wait(void *state, const struct task *task, struct wait *wait);
