/* Turning a thread's context switches into spans of time. Times are the profile's. */
#pragma once

#include "profile/perf_data/tasks.h"

void switches_start(struct recorded_thread *thread, uint64_t time);
void switches_add(struct tasks *tasks, struct recorded_thread *thread, uint64_t time,
		  enum perf_switch kind);

/* Some record shows that the thread was on a CPU. */
void switches_see_running(struct recorded_thread *thread);

/* At the thread's exit, or the end of the file. */
void switches_end(struct tasks *tasks, struct recorded_thread *thread, uint64_t time);
