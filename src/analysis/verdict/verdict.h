/* Why a process is stuck, or why it died. */
#pragma once

#include "analysis/crash/crash.h"
#include "inspect/scene/scene.h"

/* The gravest first. */
enum verdict_kind {
	VERDICT_CRASH,
	VERDICT_DEADLOCK,
	VERDICT_BLOCKED,
	VERDICT_BUSY,
	VERDICT_UNKNOWN,
	VERDICT_IDLE
};
extern const char *const verdict_names[];

enum finding_kind {
	FINDING_DEADLOCK,
	FINDING_ABANDONED_LOCK,
	FINDING_BLOCKED,
	FINDING_LEAK,
	FINDING_STARVED,
	FINDING_BUSY
};
extern const char *const finding_names[];

enum proof { PROOF_NONE, PROOF_CYCLE, PROOF_NO_WAKER };
extern const char *const proof_names[];

struct finding {
	enum finding_kind kind;
	enum proof proof;
	bool is_inferred; /* some owner in it is only probably the owner */
	uint64_t age_ns;  /* it has lasted at least this long; 0 if unknown */
	/* Of a deadlock with no cycle: the tasks that nobody is left to wake. */
	struct node_list unwaked;
	/* Of connections that nobody accepts, where that is all that is seen; else NULL. */
	const struct listener *listener;
	/* In the order of waiting. If the kind is blocked, something else may yet break it. */
	struct node_list cycle;
	/* The other tasks that it concerns: waiters, or those that are busy. */
	struct node_list tasks;
	/* Without a cycle, the last task of the chain: its owner, or else its last waiter. */
	struct node *end;
	size_t proved; /* of a leak: how many of its tasks can never wake */
	bool end_is_owner;
	pid_t owner_pid, owner_tid; /* 0 if unknown */
	bool is_moving;             /* the waiters were seen to come and go */
};

/* Whether its tasks are running or want to, rather than waiting. */
static inline bool finding_is_at_work(const struct finding *finding)
{
	return finding->kind == FINDING_BUSY || finding->kind == FINDING_STARVED;
}

struct verdict {
	enum verdict_kind kind;
	struct crash *crash;                /* NULL if there is none */
	VECTOR(struct finding) findings;    /* the gravest first */
	VECTOR(struct warning) blind_spots; /* what sonde could not see */
	bool may_hide_cycle;                /* tasks wait for locks whose owners are unknown */
	const struct scene *scene;
	const struct scene_process *subject;
};

/*
 * Judges one subject of a scene, by what the scene holds and nothing else. The verdict borrows the
 * scene, and takes over crash, which may be NULL.
 */
struct verdict *verdict_reach(const struct scene *scene, const struct scene_process *subject,
			      struct crash *crash);
void verdict_free(struct verdict *verdict);

static inline void verdict_drop(struct verdict **verdict)
{
	verdict_free(*verdict);
}
