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

/* What the thread is doing with the object, where the kind leaves that open. */
enum wait_access { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE, ACCESS_CONNECT, ACCESS_OPEN };

/* Why the owner of a lock will never release it. */
enum owner_fate { OWNER_PRESENT, OWNER_EXITED, OWNER_LOST_IN_FORK };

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
	enum owner_fate owner_fate;
	enum wait_access access;
	bool has_descriptor;
	int descriptor;
	bool held_by_readers;
	bool needs_registers;     /* the object could be told if all of the thread's were known */
	const char *stalled_loop; /* the event loop whose callback is waiting, or NULL */
	const char *purpose; /* "a DNS reply": what the callers' names say it is for, or NULL */
};

/* Caches what many threads share, such as descriptors, until it is freed. */
struct wait_decoder;

struct wait_decoder *wait_decoder_new(struct target *t, enum symbol_level level);
void wait_decoder_free(struct wait_decoder *decoder);

static inline void wait_decoder_drop(struct wait_decoder **decoder)
{
	wait_decoder_free(*decoder);
}

/* Call before each later look or tick: forgets owners and descriptors, and keeps what code is. */
void wait_decoder_begin(struct wait_decoder *decoder);

/* Finds the owners that the target's own memory tells of. The trace need not be named. */
struct wait wait_decode(struct wait_decoder *decoder, const struct look_thread *thread);

/*
 * One per thread of the look, in its order, with the owners in other processes too: of file locks,
 * pipes and children. The caller frees the array.
 */
struct wait *waits_decode(struct target *t, const struct look *look);

/*
 * The kind and idleness of a wait that is known only by the names in its stack. The kernel's frames
 * may come first, with no module. WAIT_OTHER, and blocked, where the names don't tell.
 */
struct wait wait_from_trace(const struct trace *trace);

/* Whether it is for a lock within the process whose holder can't be told. */
bool wait_owner_is_unknown(const struct wait *wait);

/* Whether that kind of wait is for work to arrive, unless it is made in a loop's callback. */
bool wait_kind_is_idle(enum wait_kind kind);
