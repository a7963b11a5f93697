/* Charging a view's stacks to the instructions and lines of one function. */
#include "profile/annotation.h"

static uint64_t *row_weights(const struct annotation *annotation, const struct listing_row *row)
{
	return annotation->weights +
	       (size_t)(row - annotation->listing.rows.items) * annotation->columns.count;
}

const uint64_t *annotation_row_weights(const struct annotation *annotation,
				       const struct listing_row *row)
{
	return row_weights(annotation, row);
}

const struct annotated_line *annotation_line_at(const struct annotation *annotation,
						const struct location *location)
{
	struct annotated_line key = { .file = location->file, .number = location->line };

	return map_find(&annotation->line_map, &key, offsetof(struct annotated_line, function));
}

static void charge_line(struct annotation *annotation, const struct location *location,
			size_t column, uint64_t weight)
{
	if (!location || !location->line || !weight)
		return;
	struct annotated_line key = { location->file, location->line, location->function };
	bool added;
	struct annotated_line *line =
		map_obtain(&annotation->line_map, &key, offsetof(struct annotated_line, function),
			   sizeof(*line) + annotation->columns.count * sizeof(uint64_t), &added);

	if (added) {
		*line = key;
		vector_push(&annotation->lines, line);
	}
	line->weights[column] += weight;
}

/* A recursive function is charged once, where it is innermost. */
static void charge(struct annotation *annotation, const struct cost *cost, size_t column,
		   uint64_t weight)
{
	struct annotation_column *sums = &annotation->columns.items[column];
	const struct location *location;
	const struct profile_site *site = subject_in_stack(&annotation->subject, cost->stack,
							   annotation->self_only, &location);

	sums->whole += weight;
	if (!site)
		return;
	if (annotation->subject.module) {
		const struct listing_row *row = listing_row_at(&annotation->listing, site->address);

		if (!row)
			return;
		row_weights(annotation, row)[column] += weight;
		location = row->location;
	}
	charge_line(annotation, location, column, weight);
	sums->weight += weight;
	sums->samples += cost->samples;
}

static int compare_lines(const void *left, const void *right, void *context)
{
	const struct annotated_line *a = *(struct annotated_line *const *)left;
	const struct annotated_line *b = *(struct annotated_line *const *)right;
	const struct annotation *annotation = context;

	for (size_t column = 0; column < annotation->columns.count; column++)
		if (a->weights[column] != b->weights[column])
			return COMPARE(b->weights[column], a->weights[column]);
	return COMPARE(a->number, b->number);
}

static void name_columns(struct annotation *annotation)
{
	const struct view *view = annotation->view;
	const struct profile *profile = view->profile;

	if (annotation->by_event)
		vector_each(event, &profile->events)
			vector_append(&annotation->columns)->name = event->name;
	else if (view->kind == VIEW_ON && view->event != NO_EVENT)
		vector_append(&annotation->columns)->name = profile->events.items[view->event].name;
	else
		vector_append(&annotation->columns)->name = view_names[view->kind];
}

static struct error *disassemble(struct annotation *annotation)
{
	const struct profile *profile = annotation->view->profile;
	struct module *module = annotation->subject.module;
	Elf *elf = module_elf(module);
	GElf_Ehdr header;
	/* The file says which machine it is for, as one profile may hold 32-bit programs too. */
	struct listing_request request = {
		.arch = elf && gelf_getehdr(elf, &header)
				? arch_for_elf(header.e_machine,
					       gelf_getclass(elf) == ELFCLASS64 ? 8 : 4)
				: profile->facts.arch,
		.module = module,
		.function = annotation->subject.symbol,
		.symbols = profile->options.symbols,
		.raw_jumps = annotation->raw_jumps,
	};

	if (!request.arch)
		return error_new(ERROR_UNSUPPORTED,
				 "%s is for a machine that sonde can't disassemble",
				 module_path(module));
	struct error *err = listing_build(&request, &annotation->listing);

	if (!err && annotation->view->kind <= VIEW_ON)
		annotation->blocks = blocks_find(profile, module, &annotation->listing);
	return err;
}

struct error *annotation_build(const struct view *view, const struct annotation_request *request,
			       struct annotation *out)
{
	struct error *err = subject_find(view, request, &out->subject);

	out->view = view;
	out->self_only = request->self_only;
	out->raw_jumps = request->raw_jumps;
	out->by_event = annotates_every_event(view, request);
	if (err || (out->subject.module && (err = disassemble(out))))
		return err;
	name_columns(out);
	out->weights = xcalloc(out->listing.rows.count, out->columns.count * sizeof(*out->weights));
	if (out->by_event) {
		map_each(struct cost, cost, &view->profile->costs)
			if (cost->event != NO_EVENT && cost->thread->selected)
				charge(out, cost, (size_t)cost->event, cost->amount);
	} else {
		vector_each(share, &view->shares)
			charge(out, share->cost, 0, share->weight);
	}
	if (out->lines.count)
		qsort_r(out->lines.items, out->lines.count, sizeof(*out->lines.items),
			compare_lines, out);
	return NULL;
}

void annotation_release(struct annotation *annotation)
{
	vector_free(&annotation->columns);
	listing_release(&annotation->listing);
	free(annotation->weights);
	map_free(&annotation->line_map);
	vector_free(&annotation->lines);
	vector_free(&annotation->blocks);
}
