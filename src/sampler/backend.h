/*
 * A back end finds the threads that have changed, so that a tick's cost follows those that run. A
 * thread is either active, and has its counters read at each tick, or resting with the back end.
 */
#pragma once

#include "sampler/sampled.h"

struct backend_ops {
	/* Sleeps until that instant or a signal. */
	void (*wait)(struct sampling *sampling, uint64_t instant);
	/* Makes active the resting threads that have run, and reads every active thread's counters.
	 */
	void (*find_changed)(struct sampled_process *process);
	/* Offers it a thread whose sleep has been recorded. False if that must stay active for now.
	 */
	bool (*rest)(struct sampled_thread *thread);
};

/* It goes by the process's CPU clock, and serves perf for the threads that have no tripwire. */
extern const struct backend_ops poll_backend;
extern const struct backend_ops perf_backend;

/* How many tripwires leave enough of this user's locked memory for the rings. */
size_t tripwires_allowed(void);

/* Gives the thread a tripwire if it can have one. Its counters are to be read afterwards. */
void tripwire_open(struct sampled_thread *thread);
void tripwire_close(struct sampled_thread *thread);
