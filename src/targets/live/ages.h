/* How long a live thread has slept, from the scheduler's record of when it last ran. */
#pragma once

#include "targets/snapshot.h"

/* Sets asleep_ns in each that is not running, where the kernel tells. */
void ages_read(pid_t pid, struct thread_snapshot *const *threads, size_t count);
