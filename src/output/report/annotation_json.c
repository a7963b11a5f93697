/* An annotated function as a sonde.annotate/1 document. */
#include "output/report/annotation.h"

#include <math.h>

static json_t *figure_json(double figure)
{
	return json_real(round(figure * 1e4) / 1e4);
}

static json_t *percents_json(const struct annotation *annotation, const uint64_t *weights)
{
	json_t *percents = json_array();

	vector_each(column, &annotation->columns)
		json_array_append_new(percents,
				      figure_json(percent_of(*weights++, column->weight)));
	return percents;
}

static json_t *lines_json(const struct annotation *annotation)
{
	json_t *lines = json_array();

	vector_each(item, &annotation->lines) {
		const struct annotated_line *line = *item;

		json_array_append_new(lines,
				      json_pack("{so sI so so}", "file", json_text(line->file),
						"line", (json_int_t)line->number, "function",
						json_text(line->function), "percent",
						percents_json(annotation, line->weights)));
	}
	return lines;
}

static json_t *instruction_json(const struct annotation *annotation, const struct listing_row *row)
{
	const struct location *at = row->location ?: &(struct location){ 0 };
	const struct block *branch = block_ending(&annotation->blocks, row->address);
	json_t *instruction = json_pack(
		"{so so so so so sb so}", "offset", json_address(row->address), "function_offset",
		json_address(row->address - annotation->subject.symbol.address), "text",
		json_text(row->text), "file", json_text(at->file), "line", json_known(at->line),
		"jump_target", row->is_jump_target, "percent",
		percents_json(annotation, annotation_row_weights(annotation, row)));

	if (branch)
		json_object_set_new(instruction, "cycles", figure_json(branch->branch_cycles));
	return instruction;
}

static json_t *blocks_json(const struct annotation *annotation)
{
	json_t *blocks = json_array();

	vector_each(block, &annotation->blocks)
		if (block->start)
			json_array_append_new(
				blocks,
				json_pack("{so so so so sI sI}", "start",
					  json_address(block->start), "end",
					  json_address(block->end), "cycles",
					  figure_json(block->cycles), "ipc",
					  block->ipc > 0 ? figure_json(block->ipc) : json_null(),
					  "instructions", (json_int_t)block->instructions, "runs",
					  (json_int_t)block->count));
	return blocks;
}

void annotation_print_json(struct sink *sink, const struct annotation *annotation)
{
	const struct subject *subject = &annotation->subject;
	json_t *events = json_array(), *shares = json_array(), *instructions = json_array();

	vector_each(column, &annotation->columns) {
		json_array_append_new(events, json_text(column->name));
		json_array_append_new(shares,
				      figure_json(percent_of(column->weight, column->whole)));
	}
	vector_each(row, &annotation->listing.rows)
		json_array_append_new(instructions, instruction_json(annotation, row));
	json_print(sink, json_pack("{ss so so ss so so so so so so}", "format", "sonde.annotate/1",
				   "function", json_text(subject->symbol.name), "module",
				   json_text(subject->module ? module_path(subject->module) : NULL),
				   "view", view_names[annotation->view->kind], "events", events,
				   "percent_of_all", shares, "lines", lines_json(annotation),
				   "instructions", instructions, "blocks", blocks_json(annotation),
				   "warnings", json_warnings(annotation->view->profile->warnings)));
}
