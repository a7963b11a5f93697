/* A ring of periods, each with its shares. */
#include "sampler/board/history.h"

/* NULL if a later period has taken its place. */
static struct shares *obtain_period(struct history *history, uint64_t number)
{
	typeof(&history->periods[0]) period = &history->periods[number % HISTORY_PERIODS];

	if (period->number < number)
		*period = (typeof(*period)){ .number = number };
	return period->number == number ? &period->shares : NULL;
}

uint64_t history_start(uint64_t period_ns, uint64_t now)
{
	return (MAX(now / period_ns + 1, HISTORY_PERIODS) - HISTORY_PERIODS) * period_ns;
}

void history_add(struct history *history, uint64_t period_ns, uint64_t from, uint64_t to,
		 enum activity activity)
{
	for (from = MAX(from, history_start(period_ns, to)); from < to;) {
		uint64_t number = from / period_ns, end = MIN(to, (number + 1) * period_ns);
		struct shares *shares = obtain_period(history, number);

		if (shares)
			shares->ns[activity] += end - from;
		from = end;
	}
}

struct shares history_sum(const struct history *history, uint64_t period_ns, uint64_t now)
{
	uint64_t first = history_start(period_ns, now) / period_ns;
	struct shares sum = { 0 };

	for (size_t i = 0; i < HISTORY_PERIODS; i++)
		if (history->periods[i].number >= first)
			shares_add(&sum, &history->periods[i].shares);
	return sum;
}

void history_inherit_work(struct history *history, const struct history *ended)
{
	for (size_t i = 0; i < HISTORY_PERIODS; i++) {
		struct shares *shares = obtain_period(history, ended->periods[i].number);

		for (size_t kind = ACTIVITY_ON_CPU; shares && kind <= ACTIVITY_READY; kind++)
			shares->ns[kind] += ended->periods[i].shares.ns[kind];
	}
}

void history_excuse(struct history *history)
{
	for (size_t i = 0; i < HISTORY_PERIODS; i++) {
		uint64_t *ns = history->periods[i].shares.ns;

		ns[ACTIVITY_IDLE] += ns[ACTIVITY_BLOCKED];
		ns[ACTIVITY_BLOCKED] = 0;
	}
}

void shares_add(struct shares *sum, const struct shares *more)
{
	for (size_t kind = 0; kind < SHARE_KINDS; kind++)
		sum->ns[kind] += more->ns[kind];
}

uint64_t shares_total(const struct shares *shares)
{
	uint64_t total = 0;

	for (size_t kind = 0; kind < SHARE_KINDS; kind++)
		total += shares->ns[kind];
	return total;
}
