/* Capturing running threads through perf events, with no stop. Private to the process back end. */
#pragma once

#include "targets/target.h"

/*
 * Serves CAPTURE_SAMPLE: arms all the threads at once, and gives each that yields a sample by the
 * deadline its registers, its stack and SOURCE_SAMPLED. Returns at once where perf is forbidden.
 */
void process_sample_threads(const struct arch *arch, const struct capture_request *request,
			    struct thread_snapshot *const *threads, size_t count);
