/* Finding live processes by name or by cgroup. No process's memory is touched. */
#pragma once

#include "targets/target.h"

/* A process is found if it fits any part. Each list is NULL, or ends with NULL. */
struct process_search {
	bool all;
	const char *const *names;   /* globs */
	const char *const *cgroups; /* a path, a folder of a cgroup file system, or a unit's name */
};

static inline bool process_search_is_empty(const struct process_search *search)
{
	return !search->all && !search->names && !search->cgroups;
}

/* Adds them by rising pid, less sonde itself and the kernel's threads. */
void process_search_run(const struct process_search *search, struct tid_list *pids);
