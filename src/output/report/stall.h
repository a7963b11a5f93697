/* A stall that `watch` has caught, as text and as a sonde.stall/1 event. */
#pragma once

#include "analysis/verdict/verdict.h"
#include "output/json.h"

/* A task, and the look that it is of. Both are NULL if it was not seen. */
struct seen_task {
	const struct look *look;
	const struct task *task;
};

struct stall_account {
	struct task_id id;
	const char *name;
	double time; /* when it began, in seconds since the epoch */
	uint64_t duration;
	bool is_of_loop;
	size_t number, count; /* which distinct stall it is, and how often that has been seen */
	struct seen_task stalled, holder;
	const struct wait *wait;       /* with all that is known of its owner; NULL if not seen */
	const struct verdict *verdict; /* on its process; may be NULL */
	const char *dump;              /* may be NULL */
};

json_t *stall_start_json(const struct stall_account *stall);
void stall_print_start(struct sink *sink, const struct stall_account *stall);

/* Makes the event of a stall's start that of its end. */
void stall_json_end(json_t *event, uint64_t duration);
void stall_print_end(struct sink *sink, const json_t *event);
