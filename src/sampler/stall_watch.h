/* The sink that tells of stalls as they pass a threshold, and as they end. It keeps no stacks. */
#pragma once

#include "inspect/look.h"
#include "profile/span_sink.h"
#include "profile/stall_rule.h"

struct stall_event {
	struct task_id id;
	char name[THREAD_NAME_SIZE];
	struct stall_span span; /* so far */
	uint32_t callback;      /* equal for a loop's stalls in one callback; 0 if unknown */
	bool is_end;
	bool is_late; /* a start that came to light only when the stall was over */
};

struct stall_events {
	struct stall_event *items;
	size_t count, capacity;
};

/* It may serve one sampler after another, and a stall goes on from one to the next. */
struct stall_watch {
	struct span_sink sink;
	uint64_t threshold;
	struct stall_events events; /* in order; the user empties it */

	struct map threads; /* by struct task_id */
	uint64_t began_at, check_due;
	struct landmarks landmarks;
	struct map marks; /* of stacks, by wait_site_key */
	struct trace named;
};

struct stall_watch stall_watch_make(uint64_t threshold);
void stall_watch_release(struct stall_watch *watch);

/* Whether a look shows the task inside the stall that it is known to be in. */
bool stall_watch_confirms(struct stall_watch *watch, const struct look *look,
			  const struct task *task);

/* Says that sonde has just looked at the processes, which may have woken some threads. */
void stall_watch_excuse(struct stall_watch *watch);
