/* What the parts of the wait decoder share. Private to this folder. */
#pragma once

#include "inspect/waits/decode.h"
#include "inspect/waits/site.h"

struct wait_decoder {
	struct target *target;
	struct runtimes *runtimes;
	enum symbol_level level;
	struct landmarks landmarks;
	struct map calls; /* by number */
	struct map sites; /* by wait_site_key */

	/* These two are read when first needed. */
	bool knows_handlers, has_handlers;
	bool knows_listeners, has_listeners;

	/* These last for one look. */
	struct map futexes, descriptors, owners;
	struct map inner_ids; /* a core's threads, by the id in their own memory */
};

/* One thread's system call, while it is being decoded. */
struct wait_call {
	struct wait_decoder *decoder;
	const struct thread_snapshot *thread;
	const struct wait_site *site;
	uint64_t arguments[CALL_ARGUMENT_COUNT];
	unsigned time_size; /* of each field of a timespec */
};

const char *wait_intern(struct wait_decoder *decoder, const char *text);

/* Whether a signal may run code of the process. */
bool wait_handlers_may_run(struct wait_decoder *decoder);

/* Reads the thread's memory, from the copy of its stack where that serves. */
bool wait_read(const struct wait_call *call, uint64_t address, void *buffer, size_t size);

/* Marks the wait as timed unless timespec is 0. An absolute time gives no duration. */
void wait_set_timeout(const struct wait_call *call, uint64_t timespec, bool absolute,
		      struct wait *wait);

/* Each fills in the object from the call's arguments, and the kind where the object decides it. */
void wait_decode_descriptor(const struct wait_call *call, struct wait *wait);
void wait_decode_poll_set(const struct wait_call *call, struct wait *wait);
void wait_decode_select_sets(const struct wait_call *call, struct wait *wait);

/* Whether the arguments of a restarted call can be those of a timed futex wait. */
bool futex_arguments_fit(const uint64_t *arguments);

/* Fills in the kind, the object and the owner. The kind is WAIT_NONE for a wake-up. */
void futex_decode(const struct wait_call *call, struct wait *wait);

/*
 * Sets the owner, and its fate, from the id that the lock at wait->address holds. is_shared says
 * that the lock was made to be shared between processes.
 */
void lock_owner_resolve(struct wait_decoder *decoder, pid_t inner_id, bool is_shared,
			struct wait *wait);
