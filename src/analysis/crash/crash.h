/* Why a process died. */
#pragma once

#include "inspect/look.h"
#include "runtimes/own_code.h"
#include "runtimes/runtimes.h"

enum crash_cause {
	CAUSE_NULL_POINTER,
	CAUSE_NULL_CALL,
	CAUSE_BAD_POINTER,
	CAUSE_STACK_OVERFLOW,
	CAUSE_ASSERTION,
	CAUSE_HEAP_CORRUPTION,
	CAUSE_UNCAUGHT_EXCEPTION,
	CAUSE_ABORT,
	CAUSE_DIVIDE_BY_ZERO,
	CAUSE_OUT_OF_MEMORY,
	CAUSE_OTHER,
};
extern const char *const crash_cause_names[];

struct crash {
	const struct task *task; /* a thread */
	int signal;              /* of the original fault, where a handler raised another */
	int final_signal;        /* that the process died of; 0 if it still lives, in the handler */
	bool was_handled;        /* the fault went through a handler */
	bool may_return; /* the thread is running in that handler now, so one look proves nothing */
	bool was_sent;   /* by another process, so the program itself did nothing wrong */
	pid_t sender;    /* 0 if unknown */
	enum crash_cause cause;
	bool has_address;
	uint64_t address;
	char *message;        /* the program's last words, or more on the cause; may be NULL */
	char *exception_type; /* NULL unless an exception was uncaught */
	size_t fault_frame;   /* its index: any before it are a handler's */
	struct own_frame place;
	VECTOR(struct own_frame) recursion; /* the calls that repeat, in calling order */
	char signature[17];
};

/* NULL if the look shows no crash. The result borrows from the look. */
struct crash *crash_explain(struct runtimes *runtimes, const struct look *look);
void crash_free(struct crash *crash);

static inline void crash_drop(struct crash **crash)
{
	crash_free(*crash);
}

/* Whether the signal was only somebody's way to get a core of a process that had not crashed. */
bool crash_was_requested(const struct crash *crash);
