/* What changed between two profiles, in each of diff's formats. */
#pragma once

#include "output/json.h"
#include "profile/difference.h"

/* rows is as for a report. */
void diff_print_text(struct sink *sink, const struct difference *difference, size_t rows);

/* A sonde.diff/1 document. */
void diff_print_json(struct sink *sink, const struct difference *difference);

/* Each call path with its two counts, as flamegraph.pl reads them. */
void diff_print_folded(struct sink *sink, const struct difference *difference);

/* A page with a flame graph that is coloured by the change. */
void diff_write_html(FILE *file, const struct difference *difference);
