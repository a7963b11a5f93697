/* The one classifier: whether a wait is for work or holds work up, by what its callers are doing.
 */
#pragma once

#include "inspect/waits/site.h"

/*
 * wait has its kind and object, and is idle if they say so. `serves` tells whether the process
 * listens for connections, and may be NULL where that can't be known.
 */
void wait_classify(const struct wait_site *site, struct wait *wait, bool (*serves)(void *context),
		   void *context);
