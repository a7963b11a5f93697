/* One view of a finished profile: the costs that it counts, and what each of them weighs. */
#pragma once

#include "profile/paths.h"

enum view_kind { VIEW_WALL, VIEW_ON, VIEW_OFF, VIEW_READY, VIEW_IDLE, VIEW_BLOCKED, VIEW_COUNT };
extern const char *const view_names[];

/* Asks for the fullest view that the file has stacks for. */
#define VIEW_DEFAULT VIEW_COUNT

/* Such as "off-CPU". */
const char *view_title(enum view_kind kind);

/* A bit for each activity that the view counts. */
unsigned view_activities(enum view_kind kind);

#define HOW_TO_RECORD_SLEEPS                           \
	"record with `sonde sample`, or as root with " \
	"`perf record --switch-events -g -e cpu-clock -e context-switches/period=1/`"

/* Why the file can't give this view and how to record one that can; NULL if it can. */
const char *view_obstacle(const struct profile *profile, enum view_kind kind);

struct share {
	const struct cost *cost;
	uint64_t weight; /* nanoseconds, or events if the view counts those */
};

struct view_thread {
	const struct profile_thread *thread;
	uint64_t time[ACTIVITY_COUNT]; /* whichever the view is */
	uint64_t weight, samples;      /* in this view */
	/* The weight of one event, and of a nanosecond on the CPU that came without a stack. */
	double event_scale, unsampled_scale;
};

struct view {
	struct profile *profile;
	enum view_kind kind;
	int event;          /* whose samples count, or NO_EVENT */
	bool counts_events; /* the event doesn't measure time, so weights are its counts */
	bool knows_times;   /* false if not even the threads' time on the CPU is known */
	VECTOR(struct share) shares;
	VECTOR(struct view_thread) threads; /* those selected that cost anything, by pid and tid */
	struct view_thread all;             /* their sum */
	struct path_table paths;
	VECTOR(const struct function *) own_functions; /* by stack, as far as they are known */
	struct view_thread **by_thread;
};

/* event is a name, or NULL to choose one. out is to be released whatever the result. */
struct error *view_build(struct profile *profile, enum view_kind kind, const char *event,
			 struct view *out);
void view_release(struct view *view);

/* The weight of amount of a cost, whatever its activity; 0 if the view ignores its event. */
double view_weigh(const struct view *view, const struct cost *cost, uint64_t amount);

static inline uint64_t time_off_cpu(const struct view_thread *row)
{
	return row->time[ACTIVITY_READY] + row->time[ACTIVITY_IDLE] + row->time[ACTIVITY_BLOCKED] +
	       row->time[ACTIVITY_ASLEEP];
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100 * (double)part / (double)whole : 0;
}
