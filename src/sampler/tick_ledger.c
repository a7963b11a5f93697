/* Accounting for a thread's time from ticks and counters. */
#include "sampler/tick_ledger.h"

/*
 * In intervals. More CPU time than this was spent in bursts that the ticks keep missing, and a
 * larger overdraft is time that a hypervisor stole, which the counters will never show.
 */
#define OWED_MAX 8
/* A smaller part of an interval isn't worth two lines of the recording, and waits. */
#define SMALLEST_PART 16
/* Enough to show in a recording, whose times are in microseconds. */
#define SHORTEST_WAKING_NS 2000

/* Takes time that the counters show and the timeline lacks, but no more than room. */
static uint64_t pay(const struct tick_ledger *ledger, int64_t *owed, uint64_t room)
{
	uint64_t paid = *owed > 0 ? MIN((uint64_t)*owed, room) : 0;

	if (paid < ledger->interval_ns / SMALLEST_PART)
		return 0;
	*owed -= (int64_t)paid;
	return paid;
}

/* Gives that state the time from *at on, if length is above 0, and moves *at past it. */
static void append(struct timeline *timeline, uint64_t *at, uint64_t length, struct state state)
{
	if (length)
		timeline_change(timeline, *at, state);
	*at += length;
}

/* What the counters don't cover was a sleep that no tick saw, and a later one makes up for it. */
static uint64_t ready_overdraft(const struct tick_ledger *ledger, const struct sighting *now,
				uint64_t room)
{
	uint64_t uncovered = room - MIN(room, (uint64_t)MAX(ledger->cpu_owed, 0));
	uint64_t counted = now->cpu_ns + now->ready_ns;
	uint64_t share =
		counted ? (uint64_t)((double)uncovered * (double)now->ready_ns / (double)counted)
			: 0;

	return share < ledger->interval_ns / SMALLEST_PART ? 0 : MIN(share, room);
}

static void keep_running(struct tick_ledger *ledger, const struct sighting *now,
			 struct timeline *timeline)
{
	uint64_t at = now->previous_tick, length = now->at - at;
	uint64_t ready = pay(ledger, &ledger->ready_owed, length);
	uint64_t overdraft = ready_overdraft(ledger, now, length - ready);
	uint64_t cpu = length - ready - overdraft;

	ready += overdraft;
	ledger->ready_owed -= (int64_t)overdraft;
	ledger->cpu_owed -= (int64_t)cpu;
	append(timeline, &at, cpu / 2, ledger->seen);
	append(timeline, &at, ready / 2, state_ready(ledger->seen.stack));
	append(timeline, &at, ready - ready / 2, state_ready(now->state.stack));
	append(timeline, &at, cpu - cpu / 2, now->state);
}

static void fall_asleep(struct tick_ledger *ledger, const struct sighting *now,
			struct timeline *timeline)
{
	uint64_t at = now->previous_tick, length = now->at - at;
	uint64_t cpu = pay(ledger, &ledger->cpu_owed, length);
	uint64_t ready = pay(ledger, &ledger->ready_owed, length - cpu);

	append(timeline, &at, ready, state_ready(ledger->seen.stack));
	append(timeline, &at, cpu, ledger->seen);
	timeline_change(timeline, at, now->state);
}

/* A woken thread's counters stand still until it gets a CPU, so its wait may span many ticks. */
static void wake_up(struct tick_ledger *ledger, const struct sighting *now,
		    struct timeline *timeline)
{
	uint64_t room = now->at - timeline->last.at, length = now->at - now->previous_tick;
	/* Half of an older debt waits for the sleep that follows, or this one would bear it all. */
	uint64_t due = (now->cpu_ns + (uint64_t)MAX(ledger->cpu_owed, (int64_t)now->cpu_ns)) / 2;
	uint64_t cpu = pay(ledger, &ledger->cpu_owed, MIN(room, MIN(due, 2 * length)));
	uint64_t ready = pay(ledger, &ledger->ready_owed, room - cpu);
	uint64_t at = now->at - cpu - ready;

	append(timeline, &at, ready, state_ready(ledger->seen.stack));
	append(timeline, &at, cpu, now->state);
}

/* The thread ran between two ticks that both saw it asleep: most likely half-way between them. */
static void stir(struct tick_ledger *ledger, const struct sighting *now, int64_t cpu_to_keep,
		 struct timeline *timeline)
{
	uint64_t room = now->at - timeline->last.at, length = now->at - now->previous_tick;
	int64_t unseen = ledger->cpu_owed - cpu_to_keep;
	uint64_t cpu = pay(ledger, &unseen, room);
	uint64_t ready = pay(ledger, &ledger->ready_owed, room - cpu);

	/* Many short waits must not read as one stall. */
	if (!cpu && now->cpu_ns && now->state.activity == ACTIVITY_BLOCKED)
		cpu = MIN(SHORTEST_WAKING_NS, room - ready);

	uint64_t awake = cpu + ready;
	uint64_t at = now->at - MIN(room, MAX(awake, (length + awake) / 2));

	ledger->cpu_owed -= (int64_t)cpu;
	append(timeline, &at, ready, state_ready(ledger->seen.stack));
	append(timeline, &at, cpu, state_on_cpu(0));
	timeline_change(timeline, at, now->state);
}

static void note_sighting(struct tick_ledger *ledger, const struct sighting *sighting)
{
	ledger->seen = sighting->state;
	ledger->seen_at = sighting->at;
	ledger->cpu_counted += sighting->cpu_ns;
	ledger->ready_counted += sighting->ready_ns;
}

void tick_ledger_begin(struct tick_ledger *ledger, const struct sighting *first, bool may_be_young,
		       struct timeline *timeline)
{
	uint64_t at = first->previous_tick, length = first->at - at;
	uint64_t awake = first->cpu_ns + first->ready_ns;
	bool asleep = state_is_asleep(first->state);

	/* One that has counted more than that is older, as after an exec. */
	if (may_be_young && awake <= length) {
		uint32_t stack = asleep ? 0 : first->state.stack;

		at = first->at - (asleep ? (length + awake) / 2 : awake);
		append(timeline, &at, first->ready_ns, state_ready(stack));
		append(timeline, &at, first->cpu_ns, state_on_cpu(stack));
	} else if (!asleep && awake) {
		/* A slow first tick's time is shared out as the thread's life so far was. */
		append(timeline, &at,
		       (uint64_t)((double)length * (double)first->ready_ns / (double)awake),
		       state_ready(first->state.stack));
	}
	timeline_change(timeline, at, first->state);
	note_sighting(ledger, first);
}

static void fill_gap(struct tick_ledger *ledger, const struct sighting *sighting,
		     struct timeline *timeline)
{
	bool was_asleep = state_is_asleep(ledger->seen);
	bool is_asleep = state_is_asleep(sighting->state);
	int64_t interval = (int64_t)ledger->interval_ns;

	ledger->cpu_owed += (int64_t)sighting->cpu_ns;
	ledger->ready_owed += (int64_t)sighting->ready_ns;

	/* A running thread that sonde holds is kept from a CPU as much as one that queues. */
	int64_t uncounted = (int64_t)(sighting->at - sighting->previous_tick) - ledger->cpu_owed -
			    ledger->ready_owed;

	if (!is_asleep && uncounted > 0)
		ledger->ready_owed += MIN(uncounted, (int64_t)sighting->paused_ns);
	if (was_asleep && is_asleep)
		stir(ledger, sighting, OWED_MAX * interval, timeline);
	else if (was_asleep)
		wake_up(ledger, sighting, timeline);
	else if (is_asleep)
		fall_asleep(ledger, sighting, timeline);
	else
		keep_running(ledger, sighting, timeline);
	ledger->cpu_owed = MAX(ledger->cpu_owed, -OWED_MAX * interval);
	ledger->ready_owed = MAX(ledger->ready_owed, -OWED_MAX * interval);
}

void tick_ledger_add(struct tick_ledger *ledger, const struct sighting *sighting,
		     struct timeline *timeline)
{
	uint64_t queued = MIN(sighting->queued_ns, sighting->at - sighting->previous_tick);
	struct sighting earlier = *sighting;

	earlier.at -= queued;
	earlier.ready_ns -= queued;
	fill_gap(ledger, &earlier, timeline);
	if (queued) {
		timeline_change(timeline, earlier.at, state_ready(sighting->state.stack));
		timeline_change(timeline, sighting->at, sighting->state);
	}
	note_sighting(ledger, sighting);
}

void tick_ledger_add_queued(struct tick_ledger *ledger, uint64_t at, struct timeline *timeline)
{
	/* The counter shows the whole wait once it is over. */
	ledger->ready_owed -= (int64_t)(at - ledger->seen_at);
	timeline_change(timeline, ledger->seen_at, state_ready(ledger->seen.stack));
	ledger->seen_at = at;
}

void tick_ledger_close(struct tick_ledger *ledger, uint64_t end, struct timeline *timeline)
{
	struct sighting last = { .previous_tick = end, .at = end, .state = ledger->seen };

	if (end <= timeline->last.at)
		return;
	if (state_is_asleep(ledger->seen)) {
		stir(ledger, &last, 0, timeline);
		return;
	}
	/* The counters end with the thread, so its last stretch is shared out as the rest was. */
	last.previous_tick = MIN(ledger->seen_at, end);
	last.cpu_ns = ledger->cpu_counted;
	last.ready_ns = ledger->ready_counted;
	keep_running(ledger, &last, timeline);
}
