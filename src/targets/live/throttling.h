/* Whether a cgroup's limit keeps a live process from the CPUs. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

/* How often its cgroup and those above have been throttled so far; 0 if that can't be read. */
uint64_t throttling_count(pid_t pid);
