/* Holding a live process still for as long as some work takes. */
#pragma once

#include "targets/target.h"

/*
 * Captures as target_capture does for a request to stop the threads together, and calls work, on
 * another thread of sonde, before they go on. It is not called if a stop was refused.
 */
void process_hold(struct target *t, const struct capture_request *request,
		  struct thread_snapshot *const *threads, size_t count, void (*work)(void *context),
		  void *context);
