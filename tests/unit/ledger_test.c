/* The sampler's two ledgers, on simulated threads whose true times are known. */
#include "base/duration.h"
#include "sampler/switch_ledger.h"
#include "sampler/tick_ledger.h"
#include "sampler/ticker.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define MS NS_PER_MS
#define INTERVAL (10 * MS)
#define DURATION (200 * NS_PER_S)
#define STACK_COUNT 5

/* One step of a loop. Its stack is its place in the loop, from 1. */
struct phase {
	enum activity activity;
	uint64_t mean_ns;
};

struct totals {
	uint64_t by_activity[ACTIVITY_COUNT], by_stack[STACK_COUNT];
};

struct simulation {
	const struct phase *phases;
	size_t count, index;
	uint64_t now, phase_end, switches;
	struct totals truth;
	struct switch_ledger *switch_ledger; /* NULL where only ticks look */
	uint64_t next_sample;                /* in CPU time */
	unsigned short random[3];
};

static struct state current(const struct simulation *sim)
{
	return (struct state){ sim->phases[sim->index].activity, (uint32_t)sim->index + 1, 0, false,
			       false };
}

static void next_phase(struct simulation *sim)
{
	sim->index = (sim->index + 1) % sim->count;
	sim->phase_end +=
		(uint64_t)((double)sim->phases[sim->index].mean_ns * (0.5 + erand48(sim->random)));
	sim->switches++;
	if (sim->switch_ledger)
		switch_ledger_switch(sim->switch_ledger, sim->now,
				     state_is_asleep(current(sim)) ? SWITCH_ASLEEP : SWITCH_IN);
}

static void run_until(struct simulation *sim, uint64_t instant)
{
	while (sim->now < instant) {
		struct state state = current(sim);
		uint64_t *cpu = &sim->truth.by_activity[ACTIVITY_ON_CPU];
		uint64_t step = MIN(instant, sim->phase_end) - sim->now;

		if (state.activity == ACTIVITY_ON_CPU)
			step = MIN(step, sim->next_sample - *cpu);
		sim->truth.by_activity[state.activity] += step;
		sim->truth.by_stack[state.stack] += step;
		sim->now += step;
		if (*cpu == sim->next_sample) {
			sim->next_sample += INTERVAL;
			if (sim->switch_ledger)
				switch_ledger_sample(sim->switch_ledger, sim->now, state.stack);
		}
		if (sim->now == sim->phase_end)
			next_phase(sim);
	}
}

static struct totals sum_up(struct timeline *timeline, uint64_t end)
{
	struct totals totals = { 0 };

	vector_each(change, &timeline->unwritten) {
		uint64_t until = change == vector_last(&timeline->unwritten) ? end : change[1].at;

		assert_true(until >= change->at);
		totals.by_activity[change->state.activity] += until - change->at;
		totals.by_stack[change->state.stack] += until - change->at;
	}
	vector_free(&timeline->unwritten);
	return totals;
}

static void assert_near(const uint64_t *found, const uint64_t *truth, size_t count, double points)
{
	for (size_t i = 0; i < count; i++)
		assert_float_equal((float)(100.0 * (double)found[i] / DURATION),
				   (float)(100.0 * (double)truth[i] / DURATION), (float)points);
}

static struct totals measure_by_ticks(struct simulation *sim)
{
	struct ticker ticker = ticker_start(NS_PER_S / INTERVAL, 0);
	struct tick_ledger ledger = { .interval_ns = INTERVAL, .seen = current(sim) };
	struct timeline timeline = { 0 };

	timeline_change(&timeline, 0, ledger.seen);
	while (sim->now < DURATION) {
		struct simulation before = *sim;

		ticker_advance(&ticker, sim->now);
		run_until(sim, ticker.due);

		const uint64_t *now = sim->truth.by_activity, *then = before.truth.by_activity;
		struct sighting sighting = {
			.previous_tick = before.now,
			.at = sim->now,
			.state = state_is_asleep(current(sim)) ? current(sim)
							       : state_on_cpu(current(sim).stack),
			.cpu_ns = now[ACTIVITY_ON_CPU] - then[ACTIVITY_ON_CPU],
			.ready_ns = now[ACTIVITY_READY] - then[ACTIVITY_READY],
		};

		if (sim->switches != before.switches || !state_is_asleep(sighting.state))
			tick_ledger_add(&ledger, &sighting, &timeline);
	}
	tick_ledger_close(&ledger, sim->now, &timeline);
	return sum_up(&timeline, sim->now);
}

static struct totals measure_by_switches(struct simulation *sim)
{
	struct ticker ticker = ticker_start(NS_PER_S / INTERVAL, 0);
	struct switch_ledger ledger = { .period_ns = INTERVAL };
	struct timeline timeline = { 0 };

	sim->switch_ledger = &ledger;
	switch_ledger_begin(&ledger, 0, current(sim));
	while (sim->now < DURATION) {
		ticker_advance(&ticker, sim->now);
		run_until(sim, ticker.due);
		if (state_is_asleep(current(sim)))
			switch_ledger_see(&ledger, current(sim));
		switch_ledger_settle(&ledger, sim->now, 0, sim->now >= DURATION, &timeline);
	}
	sim->switch_ledger = NULL;
	switch_ledger_release(&ledger);
	return sum_up(&timeline, sim->now);
}

/* The same loop, from far slower than the ticks to far faster. */
static void check_at_every_speed(struct totals (*measure)(struct simulation *), double points)
{
	for (uint64_t unit = 16 * MS; unit >= MS / 64; unit /= 4) {
		const struct phase phases[] = {
			{ ACTIVITY_IDLE, 16 * unit },
			{ ACTIVITY_ON_CPU, 8 * unit },
			{ ACTIVITY_BLOCKED, 12 * unit },
			{ ACTIVITY_BLOCKED, 4 * unit },
		};
		struct simulation sim = { phases, ARRAY_SIZE(phases), .phase_end = unit,
					  .next_sample = INTERVAL };
		struct totals measured = measure(&sim);

		assert_near(measured.by_stack, sim.truth.by_stack, STACK_COUNT, points);
		assert_near(measured.by_activity, sim.truth.by_activity, ACTIVITY_READY + 1, 0.2);
	}
}

static void test_ticks_give_each_stack_its_share_at_any_speed(UNUSED void **state)
{
	check_at_every_speed(measure_by_ticks, 1.5);
}

static void test_switches_give_each_stack_its_share_at_any_speed(UNUSED void **state)
{
	check_at_every_speed(measure_by_switches, 1.5);
}

static void test_ticks_count_ready_time_as_the_counter_has_it(UNUSED void **state)
{
	for (uint64_t unit = 16 * MS; unit >= MS / 16; unit /= 4) {
		const struct phase phases[] = {
			{ ACTIVITY_IDLE, 5 * unit },
			{ ACTIVITY_READY, 4 * unit },
			{ ACTIVITY_ON_CPU, unit },
		};
		struct simulation sim = { phases, ARRAY_SIZE(phases), .phase_end = unit,
					  .next_sample = INTERVAL };
		struct totals measured = measure_by_ticks(&sim);

		assert_near(measured.by_activity, sim.truth.by_activity, ACTIVITY_COUNT, 1);
	}
}

static void test_a_woken_threads_wait_is_dated_back_over_many_ticks(UNUSED void **state)
{
	struct tick_ledger ledger = { .interval_ns = INTERVAL,
				      .seen = { ACTIVITY_IDLE, 1, 1, false, false } };
	struct sighting sighting = { 490 * MS, 500 * MS, state_on_cpu(2), 3 * MS, 80 * MS, 0, 0 };
	struct timeline timeline = { 0 };

	timeline_change(&timeline, 0, ledger.seen);
	tick_ledger_add(&ledger, &sighting, &timeline);

	struct totals measured = sum_up(&timeline, 500 * MS);

	assert_int_equal(measured.by_activity[ACTIVITY_READY], 80 * MS);
	assert_int_equal(measured.by_stack[1], 497 * MS);
	assert_int_equal(measured.by_stack[2], 3 * MS);
}

static void test_a_preempted_threads_waits_have_the_stack_that_it_stopped_with(UNUSED void **state)
{
	struct tick_ledger ledger = { .interval_ns = INTERVAL,
				      .seen = { ACTIVITY_IDLE, 1, 1, false, false } };
	struct sighting slow_stop = { 0, 30 * MS, state_on_cpu(2), 2 * MS, 21 * MS, 20 * MS, 0 };
	struct sighting next = { 230 * MS, 240 * MS, state_on_cpu(2), 10 * MS, 200 * MS, 0, 0 };
	struct timeline timeline = { 0 };

	timeline_change(&timeline, 0, ledger.seen);
	tick_ledger_add(&ledger, &slow_stop, &timeline);
	for (uint64_t at = 40 * MS; at <= 230 * MS; at += INTERVAL)
		tick_ledger_add_queued(&ledger, at, &timeline);
	tick_ledger_add(&ledger, &next, &timeline);

	struct totals measured = sum_up(&timeline, 240 * MS);

	assert_int_equal(measured.by_activity[ACTIVITY_READY], 221 * MS);
	assert_int_equal(measured.by_activity[ACTIVITY_ON_CPU], 12 * MS);
	assert_int_equal(measured.by_stack[1], 8 * MS);
}

static void test_a_short_life_is_dated_and_shared_out_by_its_counters(UNUSED void **state)
{
	struct tick_ledger ledger = { .interval_ns = INTERVAL };
	struct sighting first = { 0, 100 * MS, state_on_cpu(1), 10 * MS, 30 * MS, 0, 0 };
	struct timeline timeline = { 0 };

	tick_ledger_begin(&ledger, &first, true, &timeline);
	tick_ledger_close(&ledger, 140 * MS, &timeline);
	assert_int_equal(timeline.unwritten.items[0].at, 60 * MS);

	struct totals measured = sum_up(&timeline, 140 * MS);

	assert_int_equal(measured.by_activity[ACTIVITY_ON_CPU], 20 * MS);
	assert_int_equal(measured.by_activity[ACTIVITY_READY], 60 * MS);
}

static void test_a_slow_first_tick_is_shared_out_as_the_life_so_far_was(UNUSED void **state)
{
	struct tick_ledger ledger = { .interval_ns = INTERVAL };
	struct sighting first = { 0, 100 * MS, state_on_cpu(1), 100 * MS, 300 * MS, 0, 0 };
	struct timeline timeline = { 0 };

	tick_ledger_begin(&ledger, &first, false, &timeline);
	tick_ledger_close(&ledger, 100 * MS, &timeline);

	struct totals measured = sum_up(&timeline, 100 * MS);

	assert_int_equal(measured.by_activity[ACTIVITY_ON_CPU], 25 * MS);
	assert_int_equal(measured.by_activity[ACTIVITY_READY], 75 * MS);
}

static void test_switches_part_preemption_waking_and_kernel_time(UNUSED void **state)
{
	struct switch_ledger ledger = { .period_ns = 4 * MS, .blind_in_kernel = true };
	struct timeline timeline = { 0 };

	switch_ledger_begin(&ledger, 0, (struct state){ ACTIVITY_IDLE, 1, 1, false, false });
	switch_ledger_switch(&ledger, 20 * MS, SWITCH_IN);
	switch_ledger_sample(&ledger, 21 * MS, 2);
	switch_ledger_switch(&ledger, 22 * MS, SWITCH_PREEMPTED);
	switch_ledger_switch(&ledger, 29 * MS, SWITCH_IN);
	switch_ledger_settle(&ledger, 40 * MS, 9 * MS, true, &timeline);

	const struct change expected[] = {
		{ 0, { ACTIVITY_IDLE, 1, 1, false, false } },
		{ 18 * MS, state_ready(1) },
		{ 20 * MS, state_on_cpu(2) },
		{ 22 * MS, state_ready(2) },
		{ 29 * MS, state_on_cpu(2) },
		{ 33 * MS, { ACTIVITY_ON_CPU, 2, 0, true, false } },
	};

	assert_int_equal(timeline.unwritten.count, ARRAY_SIZE(expected));
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		assert_int_equal(timeline.unwritten.items[i].at, expected[i].at);
		assert_true(state_equal(timeline.unwritten.items[i].state, expected[i].state));
	}
	vector_free(&timeline.unwritten);
	switch_ledger_release(&ledger);
}

static void test_ticks_are_jittered_keep_their_rate_and_count_the_missed(UNUSED void **state)
{
	struct ticker ticker = ticker_start(100, 12345);
	uint64_t shortest = UINT64_MAX, longest = 0;

	for (int i = 0; i < 10000; i++) {
		uint64_t now = ticker.due;

		ticker_advance(&ticker, now);
		shortest = MIN(shortest, ticker.due - now);
		longest = MAX(longest, ticker.due - now);
	}
	assert_in_range(ticker.due, 99 * NS_PER_S, 101 * NS_PER_S);
	assert_true(shortest < 7 * MS && longest > 13 * MS);
	assert_int_equal(ticker.missed, 0);
	ticker_advance(&ticker, ticker.due + 55 * MS);
	assert_int_equal(ticker.missed, 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_ticks_give_each_stack_its_share_at_any_speed),
		cmocka_unit_test(test_switches_give_each_stack_its_share_at_any_speed),
		cmocka_unit_test(test_ticks_count_ready_time_as_the_counter_has_it),
		cmocka_unit_test(test_a_woken_threads_wait_is_dated_back_over_many_ticks),
		cmocka_unit_test(
			test_a_preempted_threads_waits_have_the_stack_that_it_stopped_with),
		cmocka_unit_test(test_a_short_life_is_dated_and_shared_out_by_its_counters),
		cmocka_unit_test(test_a_slow_first_tick_is_shared_out_as_the_life_so_far_was),
		cmocka_unit_test(test_switches_part_preemption_waking_and_kernel_time),
		cmocka_unit_test(test_ticks_are_jittered_keep_their_rate_and_count_the_missed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
