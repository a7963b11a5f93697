/* What a task waits for, as plain data: the same in a look, in saved JSON and in a recording. */
#pragma once

#include "base/map.h"
#include "frames/task_id.h"
#include "targets/live/sockets.h"

#include <jansson.h>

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
	WAIT_CHANNEL,
	WAIT_OTHER, /* the last */
};

struct wait_kind_row {
	const char *name;  /* in JSON */
	const char *noun;  /* goes before the object's name in a sentence; may be empty */
	bool is_lock;      /* somebody holds it, whether or not sonde can tell who */
	bool is_for_work;  /* it is idle, unless its callers say otherwise */
	bool is_in_memory; /* only a write to the process's memory ends it */
};
extern const struct wait_kind_row wait_kinds[];

/* What the task is doing with the object, where the kind leaves that open. */
enum wait_access { ACCESS_NONE, ACCESS_READ, ACCESS_WRITE, ACCESS_CONNECT, ACCESS_OPEN };

/* Why the owner of a lock will never release it. */
enum owner_fate { OWNER_PRESENT, OWNER_EXITED, OWNER_LOST_IN_FORK };

/* How the owner is known. Only one that is on record, in the lock or in frames, proves anything. */
enum evidence { EVIDENCE_RECORDED, EVIDENCE_INFERRED };

/* Those who can end a wait, where that is not just its owner. */
struct wakers {
	uint64_t count;
	uint64_t needs_all; /* else any one of them will do */
	struct task_id ids[];
};

/* Its strings and its wakers live as long as the module store, and equal ones share an address. */
struct wait {
	enum wait_kind kind;
	bool idle; /* waiting for work, rather than with work held up */
	bool timed;
	uint64_t timeout_ns; /* 0 if unknown */
	uint64_t age_ns;     /* it has lasted at least this long; 0 if unknown */
	const char *syscall; /* NULL if unknown */
	const char *what;    /* the programmer's word, such as "Future.get"; or NULL */
	uint64_t address;    /* 0 if none */
	const char *object;  /* NULL if unknown */
	enum wait_access access;
	bool has_descriptor;
	int descriptor;
	enum socket_role socket_role;
	struct socket_queues queues;
	pid_t wanted_child; /* as wait4 takes it, if only a runtime knows it; else 0 */

	pid_t owner_pid, owner_tid; /* 0 if unknown */
	struct task_id owner_task;  /* of an owner that is no thread; else its kind is NULL */
	enum owner_fate owner_fate;
	enum evidence evidence;
	const struct wakers *wakers; /* NULL if they are unknown, or are just the owner */
	bool is_open;                /* something other than those may end it too */
	bool is_private; /* no signal or other process can end it, only one of its own threads */
	bool is_retried; /* the thread wakes by a timer of its own, only to wait again */
	bool was_proved_stuck; /* when its dump was made, by way of processes that the dump lacks */
	bool held_by_readers;

	/* These two override what the kind says of being a lock. */
	bool acts_as_lock, is_for_result;
	bool is_libc_lock;        /* one that the C library keeps for itself */
	bool is_classified;       /* a runtime has settled `idle`, whichever function it is in */
	bool needs_registers;     /* the object could be told if all of the thread's were known */
	const char *stalled_loop; /* the event loop whose callback is waiting, or NULL */
	const char *purpose; /* "a DNS reply": what the callers' names say it is for, or NULL */
	const char *amid;    /* "in the middle of a pool's job": why it holds work up, or NULL */
};

static inline bool wait_is_lock(const struct wait *wait)
{
	return !wait->idle &&
	       (wait->acts_as_lock || (wait_kinds[wait->kind].is_lock && !wait->is_for_result));
}

/* Whether there is work to do, which the wait holds up. */
static inline bool wait_holds_work_up(const struct wait *wait)
{
	return wait->kind != WAIT_NONE && !wait->idle;
}

/* A plain join holds no work up: programs use one to wait while other threads run. */
static inline bool wait_passes_time(const struct wait *wait)
{
	return wait->kind == WAIT_JOIN && !wait->amid && !wait->stalled_loop &&
	       !wait->is_for_result;
}

/* The same, or a parent's wait for a child: whether anything is wrong depends on the other. */
static inline bool wait_is_supervising(const struct wait *wait)
{
	return wait_passes_time(wait) ||
	       (wait->kind == WAIT_CHILD && !wait->amid && !wait->stalled_loop);
}

/* A server that reads a connection which it has accepted is waiting for the next request. */
static inline bool wait_awaits_request(const struct wait *wait)
{
	return wait->access == ACCESS_READ && wait->socket_role == SOCKET_ACCEPTED;
}

/* The task that must act first. Its number is 0 if none can be named. */
struct task_id wait_owner(const struct wait *wait);

/* Whether it is for a lock within the process whose holder can't be told. */
bool wait_owner_is_unknown(const struct wait *wait);

/* Whether two waits are for the same thing. */
bool waits_share_object(const struct wait *a, const struct wait *b);

/* The one copy of such a list among strings. */
const struct wakers *wakers_intern(struct map *strings, const struct task_id *ids, size_t count,
				   bool needs_all);

/* null for WAIT_NONE. */
json_t *wait_json(const struct wait *wait);

/* The wait that wait_json wrote, with its strings interned. An unknown kind is WAIT_OTHER. */
struct wait wait_from_json(const json_t *object, struct map *strings);
