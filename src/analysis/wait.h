/* What a thread waits for. */
#pragma once

#include "inspect/look.h"

enum wait_kind {
	WAIT_NONE,
	WAIT_MUTEX,
	WAIT_RWLOCK,
	WAIT_CONDVAR,
	WAIT_SEMAPHORE,
	WAIT_BARRIER,
	WAIT_JOIN,
	WAIT_MONITOR,
	WAIT_FUTEX,
	WAIT_FILE_LOCK,
	WAIT_PIPE,
	WAIT_SOCKET,
	WAIT_FILE,
	WAIT_POLL,
	WAIT_ACCEPT,
	WAIT_SLEEP,
	WAIT_SIGNAL,
	WAIT_CHILD,
	WAIT_OTHER,
};
extern const char *const wait_kind_names[];

/* Its strings live as long as the module store, and equal ones compare by address. */
struct wait {
	enum wait_kind kind;
	bool idle; /* waiting for work, rather than with work held up */
	bool timed;
	uint64_t timeout_ns;        /* 0 if unknown */
	const char *syscall;        /* NULL if unknown */
	uint64_t address;           /* 0 if none */
	const char *object;         /* NULL if unknown */
	pid_t owner_pid, owner_tid; /* 0 if unknown */
};

/* Caches what many threads share, such as descriptors, until it is freed. */
struct wait_decoder;

struct wait_decoder *wait_decoder_new(struct target *t, enum symbol_level level);
void wait_decoder_free(struct wait_decoder *decoder);
struct wait wait_decode(struct wait_decoder *decoder, const struct look_thread *thread);

/* One per thread of the look, in its order. The caller frees the array. */
struct wait *waits_decode(struct target *t, const struct look *look);
