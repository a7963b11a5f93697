/* `threads --every`: polling a live target. */
#pragma once

#include "cli/session.h"

/* Calls show once per poll, and flushes. Ends cleanly on a closed pipe, SIGINT or the target's
 * exit. */
struct error *threads_poll(struct session *session, const struct arguments *args,
			   struct error *(*show)(struct session *session,
						 const struct arguments *args));
