/* Telling whether a sleeping thread is idle or blocked. */
#pragma once

#include "profile/model.h"

/* What a thread that sleeps in stack waits for, going by its frames alone. Never NULL. */
const struct wait *sleep_from_stack(struct profile *profile, const struct profile_stack *stack);

/* Applies --idle and --blocked to every cost. */
void sleeps_settle(struct profile *profile);
