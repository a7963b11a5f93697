/* A CPU-clock perf event on one live thread, and the ring that its records arrive in. */
#pragma once

#include "targets/perf/record.h"

/* A record's size has 16 bits, and the registers share it with the stack. */
#define PERF_STACK_MAX ((size_t)65024)

struct perf_event_request {
	pid_t tid;
	const struct arch *arch;
	uint64_t period_ns; /* of the thread's CPU time, between samples */
	size_t stack_size;  /* the most bytes that a sample copies */
	unsigned capacity;  /* the samples that the ring must hold */
	/* Keep sampling, and report switches, new code, exec and exit. Otherwise one sample ends
	 * it. */
	bool follow;
};

struct perf_event {
	int fd; /* readable when a sample has come */
	struct perf_event_attr attr;
	struct perf_event_mmap_page *ring; /* NULL while the event is closed */
	size_t mapped_size;
};

/*
 * Starts the event, with samples inside the kernel where that is allowed. Times are clock_now's.
 * Gives 0 or an errno value, which is ENOMEM past the limit on locked memory.
 */
int perf_event_start(const struct perf_event_request *request, struct perf_event *out);

void perf_event_set_period(struct perf_event *event, uint64_t period_ns);

/* Whether the thread has been on a CPU since the event started. */
bool perf_event_has_run(const struct perf_event *event);

/* Does nothing to a zeroed or closed event. */
void perf_event_close(struct perf_event *event);

struct perf_buffer {
	uint8_t *items;
	size_t count, capacity;
};

/* Moves the records that have arrived into buffer, and gives a cursor over them. */
struct cursor perf_event_drain(struct perf_event *event, struct perf_buffer *buffer);
