/* `modules`: the loaded images, and where their symbols come from. */
#include "cli/selection.h"

#include <inttypes.h>

#define PROC_PREFIX "/proc/"

/* A live process's files are opened through /proc, which is no name to show. */
static const char *shown_path(const struct module *module, const char *path)
{
	return path && strncmp(path, PROC_PREFIX, strlen(PROC_PREFIX)) == 0 &&
			       path == module_file_path(module)
		       ? module_path(module)
		       : path;
}

static struct module_sources shown_sources(struct module *module)
{
	struct module_sources sources = module_sources(module);

	sources.symbols_path = shown_path(module, sources.symbols_path);
	sources.dwarf_path = shown_path(module, sources.dwarf_path);
	return sources;
}

static json_t *image_json(const struct image *image)
{
	const struct build_id *id = module_build_id(image->module);
	struct module_sources sources = shown_sources(image->module);

	return json_pack("{so so so ss so so so}", "path", json_text(module_path(image->module)),
			 "build_id", json_text(id->size ? build_id_format(id).text : NULL), "base",
			 json_address(image->first.start), "status",
			 module_status_names[module_status(image->module)], "symbols",
			 json_text(sources.symbols), "symbols_file",
			 json_text(sources.symbols_path), "debug_file",
			 json_text(sources.dwarf_path));
}

static void print_source(struct sink *out, const char *kind, const char *path,
			 const struct module *module)
{
	bool is_own = !path || strcmp(path, module_path(module)) == 0;

	sink_line(out, STYLE_DIM, "    %s%s%s", kind, is_own ? "" : " from ", is_own ? "" : path);
}

static void print_image(struct sink *out, const struct image *image)
{
	const struct build_id *id = module_build_id(image->module);
	enum module_status status = module_status(image->module);
	struct module_sources sources = shown_sources(image->module);
	SCOPED(memory_drop) char *symbols = concat("symbols: ", sources.symbols ?: "none", NULL);

	sink_print(out, STYLE_PLAIN, "%#" PRIx64 "  ", image->first.start);
	sink_print(out, STYLE_SOURCE, "%s", module_path(image->module));
	sink_print(out, STYLE_PLAIN, "  %s  ", id->size ? build_id_format(id).text : "no build id");
	sink_line(out, status >= MODULE_MISMATCH ? STYLE_WARNING : STYLE_PLAIN, "%s",
		  module_status_names[status]);
	print_source(out, symbols, sources.symbols_path, image->module);
	print_source(out, sources.dwarf_path ? "debug info: DWARF" : "debug info: none",
		     sources.dwarf_path, image->module);
}

static struct error *run(struct session *session, const struct arguments *args)
{
	struct error *err = target_refresh(session->target);
	const struct image *image;

	if (err)
		return err;
	json_t *list = arguments_has(args, "json") ? json_array() : NULL;

	for (size_t position = 0; (image = target_next_image(session->target, &position));)
		if (list)
			json_array_append_new(list, image_json(image));
		else
			print_image(&session->out, image);
	if (list)
		selection_print_json(session, NULL, "sonde.modules/1",
				     json_pack("{so}", "modules", list));
	return NULL;
}

const struct command modules_command = {
	.name = "modules",
	.summary = "the loaded files, their build ids, and where their symbols come from",
	.target = TAKES_TARGET,
	.shared = SHARED_ALL,
	.run = run,
};
