/* `threads --every`: polling a live target. */
#pragma once

#include "cli/many/roster.h"

/* Calls show once per poll, and flushes. Ends cleanly on a closed pipe, SIGINT or the target's
 * exit. */
struct error *threads_poll(struct session *session, const struct arguments *args,
			   struct error *(*show)(struct session *session,
						 const struct arguments *args));

/* The same for several processes, until show finds none of them left. */
struct error *threads_poll_many(struct session *session, const struct arguments *args,
				struct roster *roster,
				bool (*show)(struct session *session, const struct arguments *args,
					     struct roster *roster));
