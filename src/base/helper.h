/* Starting a thread that shares the work of its caller. */
#pragma once

#include <pthread.h>
#include <stdbool.h>

/* How many CPUs this thread may run on. */
unsigned helper_cpu_count(void);

/* Runs it on the caller's other CPUs. False if there are none, or it can't be started. */
bool helper_start(pthread_t *out, void *(*run)(void *), void *context);

/* Waits for its end. It gets the caller's CPU meanwhile, as it may share its own with another. */
void helper_join(pthread_t helper);
