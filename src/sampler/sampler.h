/* The sampling loop: what every thread of some processes is doing, as spans for a sink. */
#pragma once

#include "inspect/inspector.h"
#include "profile/span_sink.h"

enum backend { BACKEND_AUTO, BACKEND_POLL, BACKEND_PERF };
extern const char *const backend_names[];

#define SAMPLER_RATE_MAX 10000

struct sampler_options {
	unsigned rate_hz;
	uint64_t duration; /* UINT64_MAX for no end */
	enum backend backend;
	enum symbol_level symbols;
	enum stop_policy stop;
	struct unwind_options unwind;
	bool children; /* follow the processes' descendants too */
	bool launched; /* the caller started the process, and adopts the orphans among them */
	bool outlasts; /* go on when all the processes have ended, as more may be added */
};

struct sampler_progress {
	uint64_t elapsed;
	uint64_t cpu_ns; /* all that was recorded, once the sampler has stopped */
	size_t threads;
	bool has_stacks; /* any at all */
	struct sampling_totals totals;
	enum backend backend; /* never BACKEND_AUTO */
};

struct sampler;

/* Chooses the back end. The context's store and warnings are borrowed. */
struct error *sampler_new(const struct sampler_options *options,
			  const struct target_context *context, struct sampler **out);
void sampler_free(struct sampler *sampler);

static inline void sampler_drop(struct sampler **sampler)
{
	sampler_free(*sampler);
}

/* Adds a process, before the start or between steps. One that is there already is left as it is. */
struct error *sampler_open(struct sampler *sampler, pid_t pid);

/* The sink is borrowed until sampler_stop. */
void sampler_start(struct sampler *sampler, struct span_sink *sink);

/*
 * Waits for the next tick and takes it. False once the time is up, the user has interrupted, the
 * sink has failed, or the processes that were opened have all ended.
 */
bool sampler_step(struct sampler *sampler);

/* Records the time up to the last tick, and lets go of the processes. Gives the sink's failure. */
struct error *sampler_stop(struct sampler *sampler);

struct sampler_progress sampler_progress(const struct sampler *sampler);

/* Replaces the list's contents with the processes that are being followed. */
void sampler_list_processes(const struct sampler *sampler, struct tid_list *pids);
