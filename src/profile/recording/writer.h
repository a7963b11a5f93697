/* Writing a recording, as doc/recording-format.md describes it. Times are clock_now's. */
#pragma once

#include "inspect/waits/decode.h"
#include "profile/timeline.h"

#include <stdio.h>

struct recording_header {
	uint64_t start;
	unsigned rate_hz;
	const char *backend;
};

/* How far a recording has got. */
struct recording_totals {
	uint64_t now;
	uint64_t ticks, missed_ticks, disturbed;
};

struct recording_writer;

/* Writes the header. Borrows file, and warnings, which it copies to the file as they come. */
struct recording_writer *recording_writer_new(FILE *file, const struct recording_header *header,
					      enum symbol_level symbols,
					      const struct warnings *warnings);
void recording_writer_free(struct recording_writer *writer);

/* Each may be written again, on exec or a change of name. */
void recording_write_process(struct recording_writer *writer, const struct target_info *info);
void recording_write_thread(struct recording_writer *writer, pid_t pid, pid_t tid,
			    const char *name);

/* Each gives an id, or 0 for none, and writes what the recording doesn't hold yet. */
uint32_t recording_stack_id(struct recording_writer *writer, const struct trace *trace,
			    const struct module *main_module);
uint32_t recording_wait_id(struct recording_writer *writer, const struct wait *wait);

/* Writes the timeline's unwritten changes, and forgets them. */
void recording_write_changes(struct recording_writer *writer, pid_t tid, struct timeline *timeline);
void recording_write_exit(struct recording_writer *writer, pid_t tid, uint64_t at);

/*
 * Makes the file a whole recording up to totals->now. The last checkpoint also looks up source
 * lines, which would take too long between ticks. Nothing more is written after a failure.
 */
struct error *recording_checkpoint(struct recording_writer *writer,
				   const struct recording_totals *totals, bool last);
