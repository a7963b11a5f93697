/* A function's disassembly, interleaved with its source, as text and as JSON. */
#pragma once

#include "output/json.h"
#include "symbols/names/listing.h"

struct listing_view {
	const struct listing *listing;
	struct module_store *sources; /* NULL for line numbers without their text */
	bool addresses;               /* beside the offsets, with the listing's bias added */
	const struct listing_row *pc; /* the row to mark; may be NULL */
	/*
	 * Optional: prints up to margin_width columns at the start of a line, and gives the style
	 * for the rest of it. With is_source, the line is the source that stands before row.
	 */
	enum style (*margin)(void *context, struct sink *sink, const struct listing_row *row,
			     bool is_source);
	size_t margin_width;
	void *context;
};

/* The rows, with no heading. */
void listing_print(struct sink *sink, const struct listing_view *view);

/* An array with an entry for each row. */
json_t *listing_json(const struct listing_view *view);

/* Prints a line of source with its tabs expanded. */
void source_print(struct sink *sink, enum style style, const char *text);

/* A whole numbered line of source, marked if it is the current one. */
void source_print_line(struct sink *sink, uint32_t number, const char *text, bool is_current);
