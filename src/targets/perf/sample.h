/*
 * A process of a perf.data as a target. It has the mappings that were recorded and, for memory,
 * their files' code; each sample brings its own registers and stack.
 */
#pragma once

#include "targets/target.h"

/* What was recorded to tell a mapped file from another of its name. Any part may be zero. */
struct recorded_file {
	struct build_id build_id;
	uint64_t device, inode, generation;
};

/* It has no mappings, and is of the host's machine. */
struct target *sample_target_new(pid_t pid, const struct target_context *context);
struct target *sample_target_fork(const struct target *parent, pid_t pid);

void sample_target_set_arch(struct target *t, const struct arch *arch);

/* The first file whose code is mapped is the program. */
void sample_target_map(struct target *t, const struct mapping *mapping,
		       const struct recorded_file *identity);
