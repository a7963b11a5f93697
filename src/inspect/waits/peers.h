/* The processes that can end a wait on a pipe, a Unix socket, a file lock or a child. */
#pragma once

#include "inspect/waits/decode.h"
#include "targets/live/holders.h"

/* A zeroed struct searches among relatives only, and knows nothing yet. */
struct peer_finder {
	struct holders holders;
	struct map answers;
	struct map handlers; /* of enum handlers, by pid */
};

/* Forgets what was found, and leaves the finder usable. */
void peer_finder_release(struct peer_finder *finder);

/* For those kinds of wait: sets the wakers, perhaps with the waiter's own process, and any owner.
 */
void wait_find_peers(struct peer_finder *finder, struct target *t, struct task *task);

/* Whether it is one of those kinds. */
bool wait_leaves_process(const struct wait *wait);
