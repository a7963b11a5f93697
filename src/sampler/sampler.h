/* The sampling loop: at each tick, what every thread of some processes is doing, to a recording. */
#pragma once

#include "inspect/inspector.h"
#include "profile/recording/writer.h"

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
	bool children; /* follow the process's descendants too */
	bool launched; /* the caller started the process, and adopts the orphans among them */
};

struct sampler_progress {
	uint64_t elapsed;
	uint64_t cpu_ns; /* all that was booked, once the sampler has stopped */
	size_t threads;
	struct recording_totals totals;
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

/* Opens the process to be sampled. Nothing is written yet. */
struct error *sampler_open(struct sampler *sampler, pid_t pid);

/* Starts the recording in file, which is borrowed. */
void sampler_start(struct sampler *sampler, FILE *file);

/*
 * Waits for the next tick and takes it. False once the time is up, the user has interrupted, the
 * process has ended or the recording can't be written.
 */
bool sampler_step(struct sampler *sampler);

/* Books the time up to the last tick, and lets go of the processes. */
void sampler_stop(struct sampler *sampler);

/* Then ends the recording. An error is one of writing: the file then holds what came before. */
struct error *sampler_finish(struct sampler *sampler);

struct sampler_progress sampler_progress(const struct sampler *sampler);

/* Replaces the list's contents with the processes that are being followed. */
void sampler_list_processes(const struct sampler *sampler, struct tid_list *pids);
