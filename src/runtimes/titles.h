/* What a server's processes say of themselves in their command lines. */
#pragma once

#include "frames/wait.h"

/* Whether titles can tell who may hold what that wait is for. */
bool titles_tell_of(const struct wait *wait);

/* Whether a process of the waiter's program that has this title may hold it. */
bool title_suggests_holder(const struct wait *wait, const char *title);
