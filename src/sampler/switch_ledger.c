/* Accounting for a thread's time from context switches and samples. */
#include "sampler/switch_ledger.h"

#include "base/duration.h"

/* More stretches than this in one tick are summed by state, to bound the recording's size. */
#define STRETCHES_KEPT_APART 12
#define STRETCHES_HELD_MAX 256

struct stretches {
	struct stretch *items;
	size_t count, capacity;
};

static unsigned length_class(uint64_t length)
{
	return MIN(63U - (unsigned)__builtin_clzll(length / NS_PER_US | 1), SLEEP_CLASSES - 1U);
}

/* The timer fires every period, so a sample this late was dropped for being in the kernel. */
static uint64_t sample_overdue(const struct switch_ledger *ledger)
{
	return ledger->blind_in_kernel ? ledger->period_ns + ledger->period_ns / 4 : UINT64_MAX;
}

static void close_cpu_stretch(struct switch_ledger *ledger, uint64_t length)
{
	uint64_t due = sample_overdue(ledger);
	uint64_t user = MIN(length, due - MIN(due, ledger->cpu_since_sample));
	struct stretch stretch = { SWITCH_IN, user, state_on_cpu(ledger->stack), true };

	if (user)
		vector_push(&ledger->closed, stretch);
	stretch.length = length - user;
	stretch.state.in_kernel = true;
	if (stretch.length)
		vector_push(&ledger->closed, stretch);
	ledger->cpu_since_sample += length;
	ledger->cpu_ns += length;
	ledger->kernel_ns += stretch.length;
}

/* Closes the open stretch, and leaves another like it open. */
static void cut(struct switch_ledger *ledger, uint64_t at)
{
	struct stretch stretch = ledger->open;

	if (at <= ledger->open_since)
		return;
	stretch.length = at - ledger->open_since;
	ledger->open_since = at;
	if (stretch.kind == SWITCH_IN) {
		close_cpu_stretch(ledger, stretch.length);
		return;
	}
	if (stretch.kind == SWITCH_PREEMPTED) {
		stretch.state = state_ready(ledger->stack);
		ledger->ready_owed -= (int64_t)stretch.length;
	} else if (stretch.seen) {
		ledger->last_seen[length_class(stretch.length)] = stretch.state;
		ledger->classes_seen |= 1U << length_class(stretch.length);
	}
	vector_push(&ledger->closed, stretch);
}

void switch_ledger_begin(struct switch_ledger *ledger, uint64_t at, struct state seen)
{
	ledger->open_since = at;
	ledger->open.kind = state_is_asleep(seen) ? SWITCH_ASLEEP : SWITCH_IN;
	if (state_is_asleep(seen))
		switch_ledger_see(ledger, seen);
}

void switch_ledger_release(struct switch_ledger *ledger)
{
	vector_free(&ledger->closed);
}

void switch_ledger_switch(struct switch_ledger *ledger, uint64_t at, enum perf_switch kind)
{
	/* A thread that was runnable when the ledger began may have been waiting for a CPU. */
	if (kind == SWITCH_IN && ledger->open.kind == SWITCH_IN)
		ledger->open.kind = SWITCH_PREEMPTED;
	cut(ledger, at);
	ledger->open = (struct stretch){ .kind = kind };
	if (kind == SWITCH_ASLEEP && ledger->repeats) {
		ledger->repeats--;
		switch_ledger_see(ledger, ledger->repeated);
	}
}

void switch_ledger_sample(struct switch_ledger *ledger, uint64_t at, uint32_t stack)
{
	cut(ledger, at);
	ledger->open = (struct stretch){ .kind = SWITCH_IN };
	if (!ledger->sampled)
		vector_each(stretch, &ledger->closed)
			if (stretch->kind != SWITCH_ASLEEP)
				stretch->state.stack = stack;
	ledger->sampled = true;
	ledger->stack = stack;
	ledger->cpu_since_sample = 0;
}

void switch_ledger_see(struct switch_ledger *ledger, struct state sleep)
{
	ledger->open.state = sleep;
	ledger->open.seen = true;
}

void switch_ledger_expect_stop(struct switch_ledger *ledger)
{
	/* The stop itself, and the call once it has restarted. */
	ledger->repeats = 2;
	ledger->repeated = ledger->open.state;
}

/* What the sleeps nearest in length were for. */
static struct state likely_sleep(const struct switch_ledger *ledger, uint64_t length)
{
	unsigned own = length_class(length);

	for (unsigned distance = 0; distance < SLEEP_CLASSES; distance++) {
		if (distance <= own && (ledger->classes_seen >> (own - distance) & 1))
			return ledger->last_seen[own - distance];
		if (own + distance < SLEEP_CLASSES &&
		    (ledger->classes_seen >> (own + distance) & 1))
			return ledger->last_seen[own + distance];
	}
	return (struct state){ .activity = ACTIVITY_ASLEEP };
}

/* With sum, a stretch joins an earlier one with its state. */
static void add(struct stretches *list, bool sum, uint64_t length, struct state state)
{
	for (size_t i = 0; sum && i < list->count; i++) {
		if (state_equal(list->items[i].state, state)) {
			list->items[i].length += length;
			return;
		}
	}
	if (length)
		vector_push(list, (struct stretch){ .length = length, .state = state });
}

/* No switch marks a waking, so the wait for a CPU that follows it comes off the sleep's end. */
static void add_sleep(struct switch_ledger *ledger, struct stretches *list, bool sum,
		      const struct stretch *sleep, size_t sleeps_left)
{
	struct state state = sleep->seen ? sleep->state : likely_sleep(ledger, sleep->length);
	uint64_t ready = MIN(sleep->length, (uint64_t)MAX(ledger->ready_owed, 0) / sleeps_left);
	struct state woken = state_ready(state.stack);

	state.is_guessed = woken.is_guessed = !sleep->seen && state.activity != ACTIVITY_ASLEEP;
	ledger->ready_owed -= (int64_t)ready;
	add(list, sum, sleep->length - ready, state);
	add(list, sum, ready, woken);
}

static void write_closed(struct switch_ledger *ledger, struct timeline *timeline)
{
	SCOPED(vector_drop) struct stretches list = { 0 };
	bool sum = ledger->closed.count > STRETCHES_KEPT_APART;
	uint64_t at = ledger->open_since;
	size_t sleeps = 0;

	vector_each(stretch, &ledger->closed) {
		at -= stretch->length;
		sleeps += stretch->kind == SWITCH_ASLEEP;
	}
	vector_each(stretch, &ledger->closed) {
		if (stretch->kind == SWITCH_ASLEEP && sleeps)
			add_sleep(ledger, &list, sum, stretch, sleeps--);
		else
			add(&list, sum, stretch->length, stretch->state);
	}
	vector_each(stretch, &list) {
		timeline_change(timeline, at, stretch->state);
		at += stretch->length;
	}
	ledger->closed.count = 0;
}

/* Whether the thread's first sample, which will give its time so far a stack, is on its way. */
static bool awaits_first_sample(const struct switch_ledger *ledger, uint64_t now)
{
	uint64_t cpu = ledger->cpu_since_sample;

	if (ledger->open.kind == SWITCH_IN && now > ledger->open_since)
		cpu += now - ledger->open_since;
	return !ledger->sampled && ledger->open.kind != SWITCH_ASLEEP &&
	       cpu < 4 * ledger->period_ns && ledger->closed.count < STRETCHES_HELD_MAX;
}

void switch_ledger_settle(struct switch_ledger *ledger, uint64_t now, uint64_t ready_ns, bool last,
			  struct timeline *timeline)
{
	bool asleep = ledger->open.kind == SWITCH_ASLEEP;

	ledger->ready_owed += (int64_t)ready_ns;
	if (!last && awaits_first_sample(ledger, now))
		return;
	if (!asleep || (last && !ledger->open.seen))
		cut(ledger, now);
	write_closed(ledger, timeline);
	if (asleep && ledger->open.seen) {
		timeline_change(timeline, ledger->open_since, ledger->open.state);
		/* The counter has caught up with every preemption, so a shortfall is only drift. */
		ledger->ready_owed = MAX(ledger->ready_owed, 0);
	}
}
