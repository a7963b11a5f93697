/* What could bring a process work from outside: its signal handlers and its listening sockets. */
#pragma once

#include "targets/live/sockets.h"

#define LISTENERS_MAX 16

struct listener {
	char name[SOCKET_NAME_SIZE];
	uint32_t backlog; /* connections that nobody has accepted */
	uint64_t inode;
	uint64_t oldest; /* tells one of those connections from later ones; 0 if none can be told */
};

/* Those with a backlog come first. */
struct listeners {
	size_t count;
	struct listener items[LISTENERS_MAX];
};

enum handlers { HANDLERS_UNKNOWN, HANDLERS_NONE, HANDLERS_SOME };

/* As a dump keeps them. Zeroed for any other core. */
struct surroundings {
	enum handlers handlers;
	struct listeners listeners;
};

/* Whether a live process handles any signal that can come while all of its threads sleep. */
enum handlers handlers_read(pid_t pid);

/* The sockets of each network namespace, each read when first needed. A zeroed struct is empty. */
struct networks {
	struct map tables;
};

void networks_release(struct networks *networks);

void listeners_read(struct networks *networks, pid_t pid, struct listeners *out);

/* How long a connection may wait for a process that is healthy. */
#define BACKLOG_PATIENCE_NS (100 * NS_PER_MS)

/* Clears the backlog of each that has accepted a connection since. networks must be newer. */
void listeners_keep_stalled(struct networks *networks, pid_t pid, struct listeners *listeners);

/* The first with a backlog, or NULL. */
const struct listener *listeners_find_backlog(const struct listeners *listeners);
