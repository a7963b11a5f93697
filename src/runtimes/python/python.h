/* One target's CPython: what the files of this folder share. */
#pragma once

#include "runtimes/interpreted.h"
#include "runtimes/python/code.h"

struct thread_state_entry {
	uint64_t address, pthread;
	pid_t tid;
};

struct python {
	struct target *target;
	struct python_layout layout;
	struct python_codes codes;
	struct remote memory; /* for what changes with every call; forgotten for each stack */
	bool threads_listed;
	VECTOR(struct thread_state_entry) threads;
	struct interpreted_stack stack; /* the one in hand */
	bool torn;                      /* its parts seem to be from different moments */
};

extern const struct walker python_walker;
