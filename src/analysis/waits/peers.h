/* The processes that can end a wait on a pipe, a Unix socket, a file lock or a child. */
#pragma once

#include "analysis/waits/decode.h"
#include "targets/live/holders.h"

/* A zeroed struct searches among relatives only, and knows nothing yet. */
struct peer_finder {
	struct holders holders;
	struct map answers;
};

/* Forgets what was found, and leaves the finder usable. */
void peer_finder_release(struct peer_finder *finder);

/*
 * The processes of which any one may end the wait, perhaps with the waiter's own; NULL for other
 * kinds of wait. Valid until the finder is released. Sets the wait's owner where one stands out.
 */
const struct tid_list *wait_find_peers(struct peer_finder *finder, struct target *t,
				       const struct thread_snapshot *thread, struct wait *wait);
