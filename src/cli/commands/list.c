/* `list`: the source around a frame's line, a function or a line. */
#include "cli/selection.h"
#include "output/listing.h"
#include "symbols/files/paths.h"

#include <ctype.h>
#include <sys/stat.h>

#define DEFAULT_LINES 11

struct source_range {
	const char *file;
	struct module *module; /* that was built from it; NULL if unknown */
	uint64_t line;         /* the middle, or with `last` the first */
	uint64_t last;
};

/* A file's whole path, from the units that were compiled; else name itself. */
static void find_file(struct focus *focus, const char *name, struct source_range *range)
{
	const struct image *image;
	Dwarf_Attribute attribute;
	Dwarf_Die unit;

	if (range->file && path_ends_with(range->file, name))
		return;
	*range = (struct source_range){ .file = name };
	for (size_t position = 0; (image = target_next_image(focus->target, &position));)
		if (catalog_find_unit(image->module, name, &unit)) {
			const char *path = dwarf_diename(&unit);
			const char *directory = dwarf_formstring(
				dwarf_attr_integrate(&unit, DW_AT_comp_dir, &attribute));

			range->file =
				focus_keep(focus, path_join(*path == '/' ? NULL : directory, path));
			range->module = image->module;
			return;
		}
}

static struct error *find_function(struct selection *selection, const char *name,
				   struct source_range *range)
{
	uint64_t address;
	/* gdb spells an address *ADDRESS. */
	struct error *err = selection_code_address(selection, name + (*name == '*'), &address);

	if (err)
		return err;
	const struct image *image = address_space_image_at(selection->focus.target->space, address);
	const struct location *at =
		image ? module_locate(image->module, address - image->bias, SYMBOLS_FULL) : NULL;

	at = *name == '*' ? at : location_outermost(at);
	if (!image || !at || !at->file || !at->line)
		return error_new(ERROR_NOT_FOUND,
				 "no source line is known for %s: is it a function built with -g?",
				 name);
	*range = (struct source_range){ .file = at->file,
					.module = image->module,
					.line = at->line };
	return NULL;
}

/* where is FUNCTION, or [FILE:]LINE[,LAST]. range starts as the frame's. */
static struct error *find_range(struct selection *selection, const char *where,
				struct source_range *range)
{
	const char *colon = strrchr(where, ':'), *lines = colon ? colon + 1 : where;
	char *end;

	if (*where && (!isdigit((unsigned char)*lines) || lines[strspn(lines, "0123456789, ")]))
		return find_function(selection, where, range);
	if (colon)
		find_file(&selection->focus,
			  focus_keep(&selection->focus, xstrndup(where, (size_t)(colon - where))),
			  range);
	if (*where) {
		range->line = MAX(strtoull(lines, &end, 10), 1);
		end += strspn(end, " ");
		range->last = *end == ',' ? strtoull(end + 1, NULL, 10) : 0;
	}
	if (range->last && range->last < range->line)
		return error_new(ERROR_USAGE, "the lines %s end before they start", lines);
	if (!range->file || !range->line)
		return error_new(
			ERROR_NOT_FOUND,
			"frame %zu has no source line: select another frame, or build with -g",
			selection->number);
	return NULL;
}

static struct error *check_source(struct session *session, const struct source_range *range,
				  uint64_t first)
{
	const char *program = range->module ? module_file_path(range->module) : NULL;
	struct stat status;

	if (!source_line(session->modules, range->file, 1))
		return error_new(ERROR_NOT_FOUND,
				 "cannot read %s: if it has moved, give --source-map OLD=NEW",
				 range->file);
	if (program && stat(program, &status) == 0 &&
	    source_modified(session->modules, range->file) > status.st_mtime)
		warnings_add(&session->warnings, WARNING_SOURCE_NEWER,
			     "%s is newer than %s, so its lines may not match", range->file,
			     module_path(range->module));
	if (first > UINT32_MAX || !source_line(session->modules, range->file, (uint32_t)first))
		return error_new(ERROR_NOT_FOUND, "%s ends before line %llu", range->file,
				 (unsigned long long)range->line);
	return NULL;
}

static struct error *run(struct session *session, const struct arguments *args)
{
	SCOPED(selection_drop) struct selection selection = { 0 };
	struct error *err = selection_make(session, args, args->operands.count == 0, &selection);
	const struct frame_place *place = &selection.focus.place;
	struct source_range own = { 0 };

	if (err)
		return err;
	const struct location *at = place->task ? frame_place_location(place) : NULL;

	if (at)
		own = (struct source_range){ at->file,
					     !location_is_interpreted(at)
						     ? frame_place_frame(place)->module
						     : NULL,
					     at->line, 0 };
	struct source_range range = own;
	uint64_t count =
		MIN(arguments_count(args, "lines", DEFAULT_LINES) ?: UINT32_MAX, UINT32_MAX);

	err = find_range(&selection, selection_operand(&selection, args, NULL), &range);
	uint64_t first = range.last ? range.line : range.line - MIN(count / 2, range.line - 1);

	err = err ?: check_source(session, &range, first);
	if (err)
		return err;
	json_t *lines = arguments_has(args, "json") ? json_array() : NULL;
	uint64_t current = own.file && strcmp(own.file, range.file) == 0 ? own.line : 0;
	const char *text;

	if (!lines)
		sink_line(&session->out, STYLE_DIM, "%s", range.file);
	for (uint32_t line = (uint32_t)first;
	     line <= (range.last ?: first + count - 1) &&
	     (text = source_line(session->modules, range.file, line));
	     line++)
		if (lines)
			json_array_append_new(
				lines, json_pack("{sI so sb}", "line", (json_int_t)line, "text",
						 json_text(text), "current", line == current));
		else
			source_print_line(&session->out, line, text, line == current);
	if (lines)
		selection_print_json(
			session, &selection, "sonde.list/1",
			json_pack("{so so}", "file", json_text(range.file), "lines", lines));
	return NULL;
}

const struct command list_command = {
	.name = "list",
	.aliases = (const char *const[]){ "l", NULL },
	.operands = "[FUNCTION | [FILE:]LINE[,LAST]]",
	.summary = "the source around a frame's line",
	.target = TAKES_TARGET,
	.max_operands = 1,
	.operand_types = { FLAG_FUNCTION },
	.shared = SHARED_ALL,
	.flags =
		(const struct flag[]){
			THREAD_FLAG,
			TASK_FLAG,
			FRAME_FLAG,
			{ "lines", 0, FLAG_COUNT, "N", "how many lines to show (11; 0 for all)",
			  NULL },
			{ 0 },
		},
	.run = run,
};
