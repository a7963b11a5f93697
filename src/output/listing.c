/* Printing a function's disassembly, interleaved with its source. */
#include "output/listing.h"

#include <inttypes.h>

#define TAB_WIDTH 4

void source_print(struct sink *sink, enum style style, const char *text)
{
	size_t start = sink->column;

	while (*text) {
		size_t length = strcspn(text, "\t");

		sink_print(sink, style, "%.*s", (int)length, text);
		text += length;
		if (*text) {
			sink_print(sink, style, "%*s",
				   (int)(TAB_WIDTH - (sink->column - start) % TAB_WIDTH), "");
			text++;
		}
	}
}

static void print_numbered(struct sink *sink, enum style style, uint32_t number, const char *text)
{
	sink_print(sink, style, "%5" PRIu32 "%s", number, *text ? "  " : "");
	source_print(sink, style, text);
	sink_end_line(sink);
}

void source_print_line(struct sink *sink, uint32_t number, const char *text, bool is_current)
{
	sink_print(sink, STYLE_HEADING, "%s", is_current ? "=>" : "  ");
	print_numbered(sink, is_current ? STYLE_HEADING : STYLE_PLAIN, number, text);
}

/* row is NULL for a line that has nothing in its margin. */
static enum style print_margin(struct sink *sink, const struct listing_view *view,
			       const struct listing_row *row, bool is_source)
{
	enum style style = STYLE_PLAIN;

	if (view->margin && row)
		style = view->margin(view->context, sink, row, is_source);
	if (sink->column < view->margin_width)
		sink_pad(sink, view->margin_width);
	return style;
}

/* Shows row's source line unless it is `shown` already. Pooled strings compare by address. */
static void print_source(struct sink *sink, const struct listing_view *view,
			 const struct listing_row *row, const struct location *shown)
{
	const struct location *at = row->location;
	bool moved = !shown || shown->file != at->file || shown->function != at->function;

	if (moved) {
		print_margin(sink, view, NULL, true);
		sink_line(sink, STYLE_DIM, "%s: %s%s", at->file, at->function ?: "??",
			  at->caller ? " (inlined)" : "");
	}
	if (!moved && shown->line == at->line)
		return;
	const char *text = view->sources ? source_line(view->sources, at->file, at->line) : NULL;

	print_numbered(sink, print_margin(sink, view, row, true) ?: STYLE_SOURCE, at->line,
		       text ?: "");
}

static void print_row(struct sink *sink, const struct listing_view *view,
		      const struct listing_row *row)
{
	const struct listing *listing = view->listing;
	enum style style = print_margin(sink, view, row, false);
	int digits = snprintf(NULL, 0, "%" PRIx64, listing->function.size);

	if (row == view->pc)
		style = STYLE_HEADING;
	sink_print(sink, style, "%-7s", row == view->pc ? "=>" : "");
	if (view->addresses)
		sink_print(sink, STYLE_DIM, "%#" PRIx64 " ", row->address + listing->bias);
	sink_print(sink, style, "%c +0x%-*" PRIx64 "  %s", row->is_jump_target ? '>' : ' ', digits,
		   row->address - listing->function.address, row->text);
	if (row->note)
		sink_print(sink, STYLE_DIM, "  # %s", row->note);
	sink_end_line(sink);
}

void listing_print(struct sink *sink, const struct listing_view *view)
{
	const struct location *shown = NULL;

	vector_each(row, &view->listing->rows) {
		if (row->location && row->location->file && row->location->line) {
			print_source(sink, view, row, shown);
			shown = row->location;
		}
		print_row(sink, view, row);
	}
}

json_t *listing_json(const struct listing_view *view)
{
	const struct listing *listing = view->listing;
	json_t *rows = json_array();

	vector_each(row, &listing->rows) {
		const struct location *at = row->location ?: &(struct location){ 0 };

		json_array_append_new(
			rows, json_pack("{so so si so so so so so so sb sb}", "address",
					json_address(row->address + listing->bias), "offset",
					json_address(row->address - listing->function.address),
					"size", row->size, "text", json_text(row->text), "target",
					row->target ? json_address(row->target + listing->bias)
						    : json_null(),
					"refers_to", json_text(row->note), "function",
					json_text(at->function), "file", json_text(at->file),
					"line", json_known(at->line), "jump_target",
					row->is_jump_target, "current", row == view->pc));
	}
	return rows;
}
