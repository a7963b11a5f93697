/* Sampling the tasks that are no threads: a whole look at each tick, and the changes as spans. */
#pragma once

#include "sampler/sampler.h"

/*
 * Goes on until the time is up, the user interrupts, the sink fails or the process ends. The rate
 * is at most that of the options, and lower where looks would take more than half of the time.
 */
struct error *sample_tasks(struct inspector *inspector, const struct sampler_options *options,
			   struct span_sink *sink, struct sampling_totals *totals);
