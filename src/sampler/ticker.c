/* The schedule of a sampler's ticks. */
#include "sampler/ticker.h"

#include "base/duration.h"

#include <linux/sched.h>
#include <linux/sched/types.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* How far a gap between ticks may be from the mean, as a part of it. */
#define JITTER 0.4
#define SHORT_SLICE_NS (300 * NS_PER_US)

struct ticker ticker_start(unsigned rate_hz, uint64_t start)
{
	return (struct ticker){
		.interval_ns = NS_PER_S / rate_hz,
		.due = start,
		.random_state = { (unsigned short)start, (unsigned short)(start >> 16),
				  (unsigned short)(start >> 32) },
	};
}

void ticker_advance(struct ticker *ticker, uint64_t now)
{
	uint64_t missed = now > ticker->due ? (now - ticker->due) / ticker->interval_ns : 0;
	double gap = 1 + JITTER * (2 * erand48(ticker->random_state) - 1);

	ticker->taken++;
	ticker->missed += missed;
	ticker->due += missed * ticker->interval_ns + (uint64_t)(gap * (double)ticker->interval_ns);
}

void ticker_ask_punctuality(bool wanted)
{
	struct sched_attr attr = { 0 };

	/* With slack, our timer would tend to fire together with the target's. 0 is the default. */
	prctl(PR_SET_TIMERSLACK, wanted ? 1UL : 0UL);

	/* From Linux 6.12 a thread with a shorter slice may preempt; earlier kernels ignore it. */
	if (syscall(SYS_sched_getattr, 0, &attr, sizeof(attr), 0) == 0 &&
	    attr.sched_policy == SCHED_NORMAL) {
		attr.sched_runtime = wanted ? SHORT_SLICE_NS : 0;
		syscall(SYS_sched_setattr, 0, &attr, 0);
	}
}
