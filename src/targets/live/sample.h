/* Capturing running threads through perf events, with no stop. Private to the process back end. */
#pragma once

#include "targets/target.h"

/*
 * Serves CAPTURE_SAMPLE: arms the threads together, and gives each that yields a sample its
 * registers, its stack and SOURCE_SAMPLED. Returns at once where perf is forbidden.
 *
 * The wait lasts as long as was left until the deadline, and at most a quarter of a second. It
 * starts once the threads are armed, since the first perf event on an idle machine takes the kernel
 * some tens of milliseconds. A thread that falls asleep isn't waited for: peek at it again.
 */
void process_sample_threads(struct target *t, const struct capture_request *request,
			    struct thread_snapshot *const *threads, size_t count);
