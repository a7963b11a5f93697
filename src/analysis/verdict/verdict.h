/* Why a process is stuck, or why it died. */
#pragma once

#include "analysis/crash/crash.h"
#include "analysis/verdict/graph.h"

/* The gravest first. */
enum verdict_kind { VERDICT_CRASH, VERDICT_DEADLOCK, VERDICT_BLOCKED, VERDICT_BUSY, VERDICT_IDLE };
extern const char *const verdict_names[];

enum finding_kind { FINDING_DEADLOCK, FINDING_ABANDONED_LOCK, FINDING_BLOCKED, FINDING_BUSY };
extern const char *const finding_names[];

struct finding {
	enum finding_kind kind;
	/* In the order of waiting. If the kind is blocked, something else may yet break it. */
	struct node_list cycle;
	/* The other threads that it concerns: waiters, or those that are busy. */
	struct node_list threads;
	/* Without a cycle, the last thread of the chain: its owner, or else its last waiter. */
	struct node *end;
	bool end_is_owner;
	pid_t owner_pid, owner_tid; /* 0 if unknown */
	bool is_moving;             /* the waiters were seen to come and go */
};

struct verdict {
	enum verdict_kind kind;
	struct crash *crash;             /* NULL if there is none */
	VECTOR(struct finding) findings; /* the gravest first */
	struct wait_graph graph;
};

/*
 * Judges a look at all of the inspector's threads. A live target is watched for a moment, which
 * updates the look, and other processes are opened with context where waits lead to them. The
 * verdict borrows from the inspector and the look.
 */
struct verdict *verdict_reach(struct inspector *inspector, struct look *look,
			      const struct look_options *options,
			      const struct target_context *context);
void verdict_free(struct verdict *verdict);

static inline void verdict_drop(struct verdict **verdict)
{
	verdict_free(*verdict);
}

/* Whether two waits are for the same thing. */
bool waits_share_object(const struct wait *a, const struct wait *b);
