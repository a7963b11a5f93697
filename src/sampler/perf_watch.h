/*
 * The perf back end: an event on each active thread, whose switches and samples feed a ledger.
 * Rings take locked memory, of which a user has little, so they go to the threads that run.
 */
#pragma once

#include "sampler/sampled.h"
#include "sampler/switch_ledger.h"
#include "targets/perf/event.h"

struct perf_watch {
	struct perf_event event;
	struct switch_ledger ledger;
	bool begun; /* the ledger starts with the first look, and the ring waits until then */
	bool sampled;
	uint64_t opened_at;
	uint64_t heard_at;  /* the time of the last record */
	uint64_t exited_at; /* 0 while the thread lives */
};

struct perf_watches;

/* Fails where this user may not open perf events. */
struct error *perf_watches_new(struct sampling *sampling, struct perf_watches **out);

/* Comes after every watch has been closed. */
void perf_watches_free(struct perf_watches *watches);

/* Sleeps until that instant or a signal, taking in samples as they arrive. */
void perf_watches_wait(struct sampling *sampling, uint64_t instant);

/* Warns of what perf could not see, once every watch has been closed. */
void perf_watches_warn(const struct perf_watches *watches);

/* Sets thread->watch if it can, and then reads the counters that go with its opened_at. */
void perf_watch_open(struct sampled_thread *thread);

/* Starts the ledger, given what the first look saw. */
void perf_watch_begin(struct perf_watch *watch, struct state seen);
void perf_watch_close(struct sampled_thread *thread);

/* Feeds the ledger. False if nothing had arrived. */
bool perf_watch_drain(struct sampled_thread *thread);

/* Whether the thread, which has a watch, has slept so long that another may take its ring. */
bool perf_watch_is_resting(const struct sampled_thread *thread);
