/* Which live processes hold what another waits for: a pipe's other end, a file lock, a child. */
#pragma once

#include "targets/target.h"

/* What is found is kept for later questions. A zeroed struct knows nothing yet. */
struct holders {
	/* Search every process, rather than just the waiter's parent, siblings and children. */
	bool everywhere;
	struct map processes; /* pid to its open files */
	struct tid_list all_pids;
	struct socket_table sockets;
};

/* Forgets what was found, and leaves the struct usable. */
void holders_release(struct holders *holders);

/* A thread that waits on a descriptor. */
struct descriptor_user {
	pid_t pid, tid;
	int fd;
};

/* Adds the processes that hold the other end of a pipe or Unix socket; the waiter's may be one. */
void holders_of_other_end(struct holders *holders, struct descriptor_user waiter, bool writing,
			  struct tid_list *pids);

enum file_lock_family { FILE_LOCK_FLOCK, FILE_LOCK_POSIX, FILE_LOCK_OFD };

struct file_lock {
	enum file_lock_family family;
	bool exclusive;
	uint64_t first, last; /* bytes, both included */
};

/* Adds the processes whose descriptors hold a lock that conflicts with the wanted one. */
void holders_of_file_lock(struct holders *holders, struct descriptor_user waiter,
			  const struct file_lock *wanted, struct tid_list *pids);
