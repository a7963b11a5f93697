/*
 * Where a sampler's findings go: a recording, a live screen, a watch for stalls. A sink's own
 * struct starts with this one. Times are clock_now's.
 */
#pragma once

#include "profile/timeline.h"

/* How far a sampling has got. */
struct sampling_totals {
	uint64_t now;
	uint64_t ticks, missed_ticks, disturbed;
};

struct span_sink {
	/* These three may be NULL. A process comes again after an exec. An error ends the sampling.
	 */
	void (*begin)(struct span_sink *sink, uint64_t start, unsigned rate_hz,
		      const char *backend);
	void (*process)(struct span_sink *sink, const struct target_info *info);
	struct error *(*tick)(struct span_sink *sink, const struct sampling_totals *totals);

	/* Comes before the task's first span, and again when it is renamed. */
	void (*task)(struct span_sink *sink, struct task_id id, const char *name);

	/*
	 * Each gives the id that stands for it in spans, or 0. The sink chooses how much an id
	 * tells apart. Only a runtime's frames have names, and neither argument outlives the call.
	 */
	uint32_t (*stack)(struct span_sink *sink, const struct trace *trace,
			  const struct module *main_module);
	uint32_t (*wait)(struct span_sink *sink, const struct wait *wait);

	/*
	 * The task is in this state until its next span or its exit. That may be dated back as far
	 * as start, since a tick learns late of what happened between ticks.
	 */
	void (*span)(struct span_sink *sink, struct task_id id, uint64_t start, struct state state);
	void (*exit)(struct span_sink *sink, struct task_id id, uint64_t at);
};
