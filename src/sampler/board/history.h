/* Where a thread's time has gone in the last few periods. */
#pragma once

#include "profile/profile.h"

#define HISTORY_PERIODS 5
#define SHARE_KINDS (ACTIVITY_BLOCKED + 1)

/* By enum activity. */
struct shares {
	uint64_t ns[SHARE_KINDS];
};

/* Periods are numbered from the clock's zero, so nothing changes during a sleep. Starts zeroed. */
struct history {
	struct {
		uint64_t number;
		struct shares shares;
	} periods[HISTORY_PERIODS];
};

void history_add(struct history *history, uint64_t period_ns, uint64_t from, uint64_t to,
		 enum activity activity);

/* The start of the oldest period that counts at that instant. */
uint64_t history_start(uint64_t period_ns, uint64_t now);

struct shares history_sum(const struct history *history, uint64_t period_ns, uint64_t now);

/* Adds the time that a thread which has ended was on a CPU, or ready for one. */
void history_inherit_work(struct history *history, const struct history *ended);

/* Counts all that was blocked as idle. */
void history_excuse(struct history *history);

void shares_add(struct shares *sum, const struct shares *more);
uint64_t shares_total(const struct shares *shares);
