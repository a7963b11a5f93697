/* An annotated function as text: its costliest lines, its blocks, and then its listing. */
#include "output/report/annotation.h"
#include "output/listing.h"
#include "output/report/words.h"

#include <inttypes.h>

#define HOT_PERCENT 5
#define WARM_PERCENT 0.5
#define SHARE_WIDTH 7

static int column_width(const struct annotation_column *column)
{
	return (int)MAX(sink_text_width(column->name), SHARE_WIDTH);
}

static void print_column_names(struct sink *sink, const struct annotation *annotation)
{
	vector_each(column, &annotation->columns)
		sink_print(sink, STYLE_DIM, " %*s", column_width(column), column->name);
}

static enum style heat(double percent)
{
	return percent >= HOT_PERCENT    ? STYLE_ALARM
	       : percent >= WARM_PERCENT ? STYLE_WARNING
					 : STYLE_PLAIN;
}

static enum style hottest(const struct annotation *annotation, const uint64_t *weights)
{
	double most = 0;

	for (size_t i = 0; i < annotation->columns.count; i++)
		most = MAX(most, percent_of(weights[i], annotation->columns.items[i].weight));
	return heat(most);
}

static void print_shares(struct sink *sink, const struct annotation *annotation,
			 const uint64_t *weights)
{
	vector_each(column, &annotation->columns) {
		uint64_t weight = *weights++;
		double percent = percent_of(weight, column->weight);

		if (weight)
			sink_print(sink, heat(percent), " %*.2f%%", column_width(column) - 1,
				   percent);
		else
			sink_print(sink, STYLE_PLAIN, " %*s", column_width(column), "");
	}
}

static void print_heading(struct sink *sink, const struct annotation *annotation)
{
	const struct subject *subject = &annotation->subject;
	const struct view *view = annotation->view;
	SCOPED(memory_drop) char *measure = view_describe_measure(view);

	sink_print(sink, STYLE_HEADING, "%s", subject->symbol.name);
	sink_line(sink, STYLE_PLAIN, " in %s, %s the functions that it calls",
		  subject->module ? module_path(subject->module) : subject->file ?: "a runtime",
		  annotation->self_only ? "without" : "with");
	vector_each(column, &annotation->columns) {
		if (annotation->by_event || (view->kind == VIEW_ON && view->event != NO_EVENT))
			sink_line(sink, STYLE_PLAIN, "%" PRIu64 " sample%s, %.1f%% of all %s",
				  column->samples, plural(column->samples),
				  percent_of(column->weight, column->whole), column->name);
		else
			sink_line(sink, STYLE_PLAIN, "%s, %.1f%% of all %s",
				  weight_format(view, column->weight).text,
				  percent_of(column->weight, column->whole), measure);
	}
}

static char *name_line(const struct annotated_line *line)
{
	return xasprintf("%s:%" PRIu64, lbasename(line->file ?: "??"), line->number);
}

static void print_summary(struct sink *sink, const struct annotation *annotation)
{
	size_t width = 0;

	vector_each(line, &annotation->lines) {
		SCOPED(memory_drop) char *name = name_line(*line);

		width = MAX(width, sink_text_width(name));
	}
	sink_end_line(sink);
	print_column_names(sink, annotation);
	sink_line(sink, STYLE_DIM, "  LINE");
	vector_each(item, &annotation->lines) {
		const struct annotated_line *line = *item;
		SCOPED(memory_drop) char *name = name_line(line);
		const char *text = line->file ? source_line(annotation->view->profile->modules,
							    line->file, (uint32_t)line->number)
					      : NULL;

		print_shares(sink, annotation, line->weights);
		size_t text_column = sink->column + width + 4;

		sink_print(sink, STYLE_SOURCE, "  %s", name);
		if (text) {
			sink_pad(sink, text_column);
			source_print(sink, hottest(annotation, line->weights),
				     text + strspn(text, " \t"));
		}
		sink_end_line(sink);
	}
}

static void print_figure(struct sink *sink, int digits, double figure)
{
	if (figure > 0)
		sink_print(sink, STYLE_PLAIN, " %*.*f", digits == 1 ? 8 : 5, digits, figure);
	else
		sink_print(sink, STYLE_PLAIN, " %*s", digits == 1 ? 8 : 5, "");
}

static void print_blocks(struct sink *sink, const struct annotation *annotation)
{
	uint64_t base = annotation->subject.symbol.address;

	sink_end_line(sink);
	sink_line(sink, STYLE_DIM, " %8s %5s %12s %8s  BLOCK", "CYCLES", "IPC", "INSTRUCTIONS",
		  "RUNS");
	vector_each(block, &annotation->blocks) {
		if (!block->start)
			continue;
		print_figure(sink, 1, block->cycles);
		print_figure(sink, 2, block->ipc);
		sink_print(sink, STYLE_PLAIN, " %12zu %8" PRIu64 "  +0x%" PRIx64 " to +0x%" PRIx64,
			   block->instructions, block->count, block->start - base,
			   block->end - base);
		sink_line(sink, STYLE_DIM, "%s",
			  block->ipc > 0 ? "" : "  (usually entered further on, so no IPC)");
	}
}

static enum style print_margin(void *context, struct sink *sink, const struct listing_row *row,
			       bool is_source)
{
	const struct annotation *annotation = context;
	const uint64_t *weights = annotation_row_weights(annotation, row);

	if (is_source) {
		const struct annotated_line *line = annotation_line_at(annotation, row->location);

		return line ? hottest(annotation, line->weights) : STYLE_PLAIN;
	}
	print_shares(sink, annotation, weights);
	if (annotation->blocks.count) {
		const struct block *branch = block_ending(&annotation->blocks, row->address);

		print_figure(sink, 1, branch ? branch->branch_cycles : 0);
		print_figure(sink, 2, blocks_ipc_at(&annotation->blocks, row->address));
	}
	return hottest(annotation, weights);
}

static void print_listing(struct sink *sink, const struct annotation *annotation)
{
	struct listing_view listing = {
		.listing = &annotation->listing,
		.sources = annotation->view->profile->modules,
		.addresses = annotation->raw_jumps,
		.margin = print_margin,
		.context = (void *)annotation,
	};

	sink_end_line(sink);
	print_column_names(sink, annotation);
	if (annotation->blocks.count)
		sink_print(sink, STYLE_DIM, " %8s %5s", "CYCLES", "IPC");
	listing.margin_width = sink->column + 1;
	sink_end_line(sink);
	listing_print(sink, &listing);
}

void annotation_print_text(struct sink *sink, const struct annotation *annotation)
{
	bool has_lines = false;

	print_heading(sink, annotation);
	vector_each(row, &annotation->listing.rows)
		has_lines |= row->location && row->location->line;
	if (annotation->lines.count)
		print_summary(sink, annotation);
	else if (!has_lines && annotation->view->profile->options.symbols == SYMBOLS_FULL)
		sink_line(sink, STYLE_WARNING,
			  "It has no debug info, so there are no source lines: "
			  "build with -g, or give --debug-dir.");
	if (annotation->blocks.count)
		print_blocks(sink, annotation);
	if (annotation->listing.rows.count)
		print_listing(sink, annotation);
}
