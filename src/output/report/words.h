/* The phrases that the text report, the page and annotations share. */
#pragma once

#include "base/duration.h"
#include "profile/contention.h"

/* As a person reads them: "on CPU". */
extern const char *const activity_titles[];

/* What stands for the frames of time that came without any. */
#define NO_STACK_LABEL "[no stack]"

/* Time summed over threads, in seconds at most: in a column, minutes look like milliseconds. */
struct duration_text time_format(uint64_t ns);

/* A time since the start, to the millisecond: "125.250s". */
struct duration_text instant_format(uint64_t ns);

/* A time, or a count such as "1.25M" if the view counts events. */
struct duration_text weight_format(const struct view *view, uint64_t weight);

/* What the weights are: "wall-clock time" or "page-faults". The caller frees it. */
char *view_describe_measure(const struct view *view);

/* "10s of 4 threads, sampled at 200 Hz by polling", which the caller frees. */
char *view_describe_source(const struct view *view);

/* What there is to say of the holders that have no stacks, which the caller frees; or NULL. */
char *lock_describe_other_holders(const struct contended_lock *lock);

struct note_list {
	char **items;
	size_t count, capacity;
};

/* What a reader must know to trust the figures: what was lost, missed, cut or guessed. */
struct note_list view_notes(const struct view *view);
void note_list_release(struct note_list *notes);
