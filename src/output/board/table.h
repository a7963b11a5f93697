/* The table of `top`, as text and as JSON. */
#pragma once

#include "output/json.h"
#include "sampler/board/table.h"

/* The widths that vary, and the scale of the bars. */
struct table_columns {
	size_t id, name, function, wait;
	uint64_t span_ns; /* the time that one thread has to share out */
};

/* For lines of that width; or for lines of any, if it is 0. */
struct table_columns table_choose_columns(const struct table *table, size_t width);

/* The time, and how many processes there are of each standing. It leaves the line open. */
void table_print_summary(struct sink *sink, const struct table *table);
void table_print_header(struct sink *sink, struct table_columns columns);

/* mark goes in the first column. */
void table_print_row(struct sink *sink, struct table_columns columns, const struct table_row *row,
		     char mark);

/* Two lines with what the columns have no room for. */
void table_print_details(struct sink *sink, const struct table_row *row);

/* All that: each process, and those of its parts that are not idle. */
void table_print_text(struct sink *sink, const struct table *table, size_t width);

/* A sonde.top/1 document for each process. */
void table_print_json(struct sink *sink, const struct table *table,
		      const struct warnings *warnings);

/* Whether it has more to show than its own row. */
static inline bool table_process_opens(const struct table_process *process)
{
	return process->parts.count > 1;
}
