/* A view of a profile, in each of the report's formats. */
#pragma once

#include "output/json.h"
#include "profile/view.h"

/* Asks for lists of the lengths that suit a terminal. */
#define REPORT_ROWS_DEFAULT SIZE_MAX

/* rows is the most that each list has; 0 for no limit. */
void report_print_text(struct sink *sink, struct view *view, size_t rows);

/* A sonde.report/1 document. */
void report_print_json(struct sink *sink, struct view *view);

/* A line for each thread name and call path, as flamegraph.pl and speedscope read them. */
void report_print_folded(struct sink *sink, struct view *view);

/* A gzipped pprof profile. */
struct error *report_write_pprof(FILE *file, struct view *view);

/* A page that holds every view and opens on this one. The profile must have kept its timeline. */
struct error *report_write_html(FILE *file, struct view *view);
