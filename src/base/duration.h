/* Durations as users write them, the clocks, and deadlines. All are in nanoseconds. */
#pragma once

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

/* Reads "250ms", "1.5s" or "2m30s"; also ns, us and h. A bare number is seconds. */
bool duration_parse(const char *text, uint64_t *ns);

struct duration_text {
	char text[24];
};

/* Three significant digits in the unit that suits, as in "12.5ms"; from a minute on, "16m39s". */
struct duration_text duration_format(uint64_t ns);

/* CLOCK_MONOTONIC. */
uint64_t clock_now(void);

/* Seconds since the epoch. */
double clock_wall_seconds(void);

/* The first instant after now that is whole intervals after `last`, which has passed. */
static inline uint64_t clock_next_beat(uint64_t last, uint64_t interval)
{
	return last + ((clock_now() - last) / interval + 1) * interval;
}

/* Returns early when a signal is caught. */
void clock_sleep_until(uint64_t instant);

/* Set by cli/ to SIGINT or SIGTERM, to make long work wind up with what it has. */
extern volatile sig_atomic_t interrupted;

/* A deadline is an instant of clock_now. */
#define DEADLINE_NEVER UINT64_MAX

/* Whether to give up: the deadline has come, or the user has interrupted. */
bool deadline_passed(uint64_t deadline);
