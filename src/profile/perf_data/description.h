/* What a perf.data says of itself: its events, its machine and the build ids of its files. */
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "symbols/files/build_id.h"
#include "targets/perf/record.h"

/* The records that perf itself writes, after the kernel's PERF_RECORD_*. */
enum {
	RECORD_ATTR = 64,
	RECORD_TRACING_DATA = 66,
	RECORD_BUILD_ID = 67,
	RECORD_FINISHED_ROUND = 68,
	RECORD_AUXTRACE = 71,
	RECORD_EVENT_UPDATE = 78,
	RECORD_FEATURE = 80,
	RECORD_COMPRESSED = 81,
	RECORD_COMPRESSED_ALIGNED = 83,
};

struct described_event {
	struct perf_event_attr attr;
	const char *name; /* NULL until the file gives it */
};

struct description {
	VECTOR(struct described_event) events;
	struct map event_by_id; /* of size_t, an index in events */
	uint64_t ids_listed;    /* with repeats, as all events may point to one long list */
	struct map build_ids;   /* of struct build_id, by path */
	struct map texts;
	/* Each is NULL if the file doesn't tell. */
	const char *machine, *host, *kernel_release, *command;
	bool is_one_of_many_files;
};

void description_release(struct description *description);

/* ids holds a u64 each. */
struct error *description_add_event(struct description *description, struct cursor attr,
				    struct cursor ids);

/* Whether a section that follows the records, by its bit in the header, is worth reading. */
bool description_wants_feature(uint64_t feature);
void description_add_feature(struct description *description, uint64_t feature,
			     struct cursor section);

/* Takes what a record of pipe mode says in a section's place, and ignores any other record. */
struct error *description_add_record(struct description *description,
				     const struct perf_record *record);

/* As perf names it, or by its type where the file ends before the names. */
const char *description_event_name(const struct described_event *event);

/* The index of the event with that id, or -1. */
int description_find_event(const struct description *description, uint64_t id);

/*
 * Parses a sample, or the trailer of any other record of the kernel's, and gives the index of its
 * event; or -1 if it is damaged.
 */
int description_parse(const struct description *description, const struct perf_record *record,
		      struct perf_sample *out);
