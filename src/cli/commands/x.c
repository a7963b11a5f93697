/* `x`: raw memory. */
#include "analysis/values/evaluate.h"
#include "analysis/values/examine.h"
#include "base/duration.h"
#include "cli/selection.h"
#include "output/listing.h"
#include "output/readings.h"

#include <inttypes.h>

static void print_address(struct sink *sink, struct focus *focus, uint64_t address)
{
	const char *symbol = focus_symbol(focus, address);

	sink_print(sink, STYLE_DIM, "%#" PRIx64, address);
	if (symbol)
		sink_print(sink, STYLE_FUNCTION, " <%s>", symbol);
	sink_print(sink, STYLE_DIM, ":");
}

static struct error *show_instructions(struct session *session, struct selection *selection,
				       bool json, uint64_t address, uint64_t count)
{
	SCOPED(listing_release) struct listing listing = { 0 };
	struct error *err = examine_instructions(&selection->focus, address, count, &listing);

	if (err)
		return err;
	if (json) {
		selection_print_json(
			session, selection, "sonde.x/1",
			json_pack("{so}", "instructions",
				  listing_json(&(struct listing_view){ .listing = &listing })));
		return NULL;
	}
	vector_each(row, &listing.rows) {
		print_address(&session->out, &selection->focus, row->address + listing.bias);
		sink_line(&session->out, STYLE_PLAIN, "  %s%s%s", row->text,
			  row->note ? "  # " : "", row->note ?: "");
	}
	return NULL;
}

static uint64_t units_per_line(const struct examine_format *format)
{
	return format->letter == 's' ? 1 : format->size == 1 ? 8 : 16 / format->size;
}

/* Shows all that can be read, and only then fails for the rest. */
static struct error *show_units(struct session *session, struct selection *selection, bool json,
				uint64_t address, const struct examine_format *format)
{
	struct focus *focus = &selection->focus;
	struct sink *out = &session->out;
	char letter = (char)(format->letter == 'x'   ? 'z'
			     : format->letter == 't' ? FORMAT_PADDED_BINARY
						     : format->letter);
	json_t *units = json_array();
	struct error *err = NULL;

	for (uint64_t i = 0, size; i < format->count && !interrupted; i++, address += size) {
		struct reading *unit = examine_unit(focus, format, address, &size);

		if (unit->absence) {
			err = absence_error(unit->absence, address);
			break;
		}
		if (json) {
			json_array_append_new(units, reading_json(focus->catalog, unit, letter));
			continue;
		}
		SCOPED(memory_drop) char *text = reading_text(unit, letter);

		if (i % units_per_line(format) == 0) {
			if (i)
				sink_end_line(out);
			print_address(out, focus, address);
		}
		sink_print(out, STYLE_PLAIN, "  %s", text);
	}
	if (out->column)
		sink_end_line(out);
	if (json && (!err || json_array_size(units)))
		selection_print_json(session, selection, "sonde.x/1",
				     json_pack("{sO}", "units", units));
	json_decref(units);
	return err;
}

static struct error *run(struct session *session, const struct arguments *args)
{
	SCOPED(selection_drop) struct selection selection = { 0 };
	const char *letters;
	struct examine_format format;
	uint64_t address = 0;
	struct error *err = selection_make(session, args, false, &selection);
	const char *expression = selection_operand(&selection, args, &letters);

	err = err ?: examine_format_parse(letters, session->target->info.arch, &format);
	err = err ?: evaluate_address(&selection.focus, expression, &address);
	if (err)
		return err;
	if (format.letter == 'i')
		return show_instructions(session, &selection, arguments_has(args, "json"), address,
					 format.count);
	return show_units(session, &selection, arguments_has(args, "json"), address, &format);
}

const struct command x_command = {
	.name = "x",
	.operands = "[/FORMAT] ADDRESS",
	.summary = "raw memory, as numbers, strings or instructions",
	.details = "FORMAT is as in gdb: a count; x (hex), d, u, o, t (binary), a (address), c, f, "
		   "s (string) or i (instruction); and a size of b, h, w or g (1, 2, 4 or 8 "
		   "bytes). ADDRESS is any expression that `print` takes.",
	.target = TAKES_TARGET,
	.min_operands = 1,
	.max_operands = UINT_MAX,
	.operand_types = { FLAG_FUNCTION },
	.shared = SHARED_ALL,
	.flags = selection_flags,
	.run = run,
};
