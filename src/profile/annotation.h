/* One function's cost by source line and by instruction. */
#pragma once

#include "profile/blocks.h"
#include "profile/subject.h"

/* An event, or the view's time. */
struct annotation_column {
	const char *name;
	uint64_t weight, samples; /* of the function */
	uint64_t whole;           /* the weight of all functions */
};

struct annotated_line {
	const char *file;
	uint64_t number;
	/* The fields above are the key. */
	const char *function; /* an inlined one, or the subject */
	uint64_t weights[];   /* by column */
};

struct annotation {
	const struct view *view;
	struct subject subject;
	bool self_only, raw_jumps;
	bool by_event; /* the columns are the file's events, weighed by their counts */
	VECTOR(struct annotation_column) columns;
	struct listing listing; /* empty for a runtime's function */
	uint64_t *weights;      /* by row, then by column */
	struct map line_map;
	VECTOR(const struct annotated_line *) lines; /* those that cost anything, costliest first */
	struct block_list blocks;
};

/* out is zeroed, borrows view, and is to be released whatever the result. */
struct error *annotation_build(const struct view *view, const struct annotation_request *request,
			       struct annotation *out);
void annotation_release(struct annotation *annotation);

/* By column. */
const uint64_t *annotation_row_weights(const struct annotation *annotation,
				       const struct listing_row *row);

/* NULL if the line costs nothing. */
const struct annotated_line *annotation_line_at(const struct annotation *annotation,
						const struct location *location);
