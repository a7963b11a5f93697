/* `report` and `diff`: a view of a recording or a perf.data, and how two of them differ. */
#include "cli/profiling/report.h"

#include "cli/output_file.h"
#include "cli/profiling/profile_input.h"
#include "output/report/diff.h"
#include "output/report/report.h"

#include <fnmatch.h>
#include <sys/stat.h>
#include <unistd.h>

enum format { FORMAT_TEXT, FORMAT_JSON, FORMAT_FOLDED, FORMAT_PPROF, FORMAT_HTML };
static const char *const format_names[] = { "text", "json", "folded", "pprof", "html", NULL };

static enum format format_of_name(const char *path)
{
	static const struct {
		const char *pattern;
		enum format format;
	} endings[] = {
		{ "*.json", FORMAT_JSON },   { "*.folded", FORMAT_FOLDED },
		{ "*.pprof", FORMAT_PPROF }, { "*.pb.gz", FORMAT_PPROF },
		{ "*.html", FORMAT_HTML },   { "*.htm", FORMAT_HTML },
	};

	for (size_t i = 0; path && i < ARRAY_SIZE(endings); i++)
		if (fnmatch(endings[i].pattern, path, FNM_CASEFOLD) == 0)
			return endings[i].format;
	return FORMAT_TEXT;
}

static struct error *render(struct sink *sink, struct view *view, enum format format, size_t rows)
{
	switch (format) {
	case FORMAT_TEXT:
		report_print_text(sink, view, rows);
		break;
	case FORMAT_JSON:
		report_print_json(sink, view);
		break;
	case FORMAT_FOLDED:
		report_print_folded(sink, view);
		break;
	case FORMAT_PPROF:
		fflush(sink->file);
		return report_write_pprof(sink->file, view);
	case FORMAT_HTML:
		return report_write_html(sink->file, view);
	}
	return NULL;
}

static struct profile_options options_for(const struct arguments *args, enum format format)
{
	struct profile_options options = profile_input_options(args);

	options.timeline = format == FORMAT_HTML;
	options.lock_holders = format == FORMAT_TEXT || format == FORMAT_JSON;
	return options;
}

struct error *report_print_recording(struct session *session, const struct arguments *args,
				     FILE *stream)
{
	enum format format = arguments_has(args, "json") ? FORMAT_JSON : FORMAT_TEXT;
	struct profile_options options = options_for(args, format);
	SCOPED(profile_input_release) struct profile_input input = { 0 };

	return profile_input_read_stream(session, args, &options, stream, &input)
		       ?: render(&session->out, &input.view, format,
				 arguments_count(args, "top", REPORT_ROWS_DEFAULT));
}

static bool would_replace(const char *output, const char *input)
{
	struct stat written, read;

	if (!input || stat(output, &written) != 0 || !S_ISREG(written.st_mode))
		return false;
	if (strcmp(input, "-") == 0)
		return path_is_open_file(output, STDIN_FILENO);
	return stat(input, &read) == 0 && read.st_dev == written.st_dev &&
	       read.st_ino == written.st_ino;
}

/* Where the result goes, and in which form. */
struct outlet {
	enum format format;
	size_t rows;
	const char *path; /* NULL for standard output */
	struct output_file file;
	struct sink own_sink, *sink;
};

static void outlet_release(struct outlet *outlet)
{
	output_file_release(&outlet->file);
}

/* Comes before the reading, which may be long, and from a pipe can't be done twice. */
static struct error *outlet_open(struct session *session, const struct arguments *args,
				 struct outlet *out)
{
	const char *output = arguments_text(args, "output");
	bool json = arguments_has(args, "json");

	out->format = arguments_choice(args, "format",
				       (int)(json ? FORMAT_JSON : format_of_name(output)));
	out->rows = arguments_count(args, "top", REPORT_ROWS_DEFAULT);
	out->sink = &session->out;
	if (json && out->format != FORMAT_JSON)
		return error_new(ERROR_USAGE, "--json and --format %s disagree: give one of them",
				 format_names[out->format]);
	for (size_t i = 0; output && i < MAX(args->operands.count, 1); i++)
		if (would_replace(output, args->operands.count ? args->operands.items[i]
							       : session->recording))
			return error_new(ERROR_USAGE,
					 "%s is the file being read: give -o another name", output);
	if (output && (strcmp(output, "-") == 0 || path_is_open_file(output, STDOUT_FILENO)))
		output = NULL;
	if (!output && session->out.is_terminal && out->format >= FORMAT_PPROF)
		return error_new(ERROR_USAGE, "--format %s is not for a terminal: add -o FILE",
				 format_names[out->format]);
	if (!output)
		return NULL;

	struct error *err = output_file_open(output, &out->file);

	out->path = output;
	out->own_sink = (struct sink){ .file = out->file.stream, .width = session->out.width };
	out->sink = &out->own_sink;
	return error_wrap(err, "%s", output);
}

/* err is that of writing to it. */
static struct error *outlet_close(struct outlet *outlet, struct error *err)
{
	if (!outlet->path)
		return err;
	return error_wrap(err ?: output_file_commit(&outlet->file), "%s", outlet->path);
}

static struct error *run_report(struct session *session, const struct arguments *args)
{
	const char *path = args->operands.count ? args->operands.items[0] : NULL;
	SCOPED(outlet_release) struct outlet outlet = { 0 };
	SCOPED(profile_input_release) struct profile_input input = { 0 };
	struct error *err = outlet_open(session, args, &outlet);
	struct profile_options options = options_for(args, outlet.format);

	if (err || (err = profile_input_read(session, args, &options, path, &input)))
		return err;
	return outlet_close(&outlet, render(outlet.sink, &input.view, outlet.format, outlet.rows));
}

/* Time on a CPU is the one view that every file has. */
static struct error *view_time_on_cpu(const struct arguments *args, struct profile_input *input)
{
	view_release(&input->view);
	return view_build(input->profile, VIEW_ON, arguments_text(args, "event"), &input->view);
}

static struct error *run_diff(struct session *session, const struct arguments *args)
{
	const char *const *paths = args->operands.items;
	SCOPED(outlet_release) struct outlet outlet = { 0 };
	SCOPED(profile_input_release) struct profile_input before = { 0 };
	SCOPED(profile_input_release) struct profile_input after = { 0 };
	SCOPED(difference_release) struct difference difference = { 0 };
	struct profile_options options = profile_input_options(args);
	struct error *err = outlet_open(session, args, &outlet);

	if (!err && outlet.format == FORMAT_PPROF)
		return error_new(ERROR_USAGE, "diff writes no pprof: make two with `sonde report`, "
					      "and compare them with `pprof -diff_base`");
	if (!err && strcmp(paths[0], "-") == 0 && strcmp(paths[1], "-") == 0)
		return error_new(ERROR_USAGE, "only one of the files can be standard input");
	err = err ?: profile_input_read(session, args, &options, paths[0], &before);
	err = err ?: profile_input_read(session, args, &options, paths[1], &after);
	if (!err && before.view.kind != after.view.kind)
		err = view_time_on_cpu(args, &before) ?: view_time_on_cpu(args, &after);
	if (err || (err = difference_find(&before.view, &after.view, &difference)))
		return err;
	if (outlet.format == FORMAT_TEXT)
		diff_print_text(outlet.sink, &difference, outlet.rows);
	else if (outlet.format == FORMAT_JSON)
		diff_print_json(outlet.sink, &difference);
	else if (outlet.format == FORMAT_FOLDED)
		diff_print_folded(outlet.sink, &difference);
	else
		diff_write_html(outlet.sink->file, &difference);
	return outlet_close(&outlet, NULL);
}

static const struct flag flags[] = {
	{ "format", 0, FLAG_CHOICE, "FORMAT",
	  "how to write it (default: by -o's ending, else text)", format_names },
	{ "output", 'o', FLAG_PATH, "FILE", "write to this file", NULL },
	PROFILE_FLAGS,
	{ "top", 0, FLAG_COUNT, "N", "rows in each list of the text; 0 for all", NULL },
	{ 0 },
};

const struct command report_command = {
	.name = "report",
	.operands = "FILE",
	.summary = "show where the time went in a recording or a perf.data",
	.details =
		"FILE is from `sonde sample -o` or `perf record`, or - for standard input. In the "
		"shell it may be left out after `sample`. Off-CPU is ready + idle + blocked, and "
		"wall is on + off. --from and --to count from the start of the recording.",
	.max_operands = 1,
	.operand_types = { FLAG_PATH },
	.shared = SHARED_JSON | SHARED_NAMING,
	.flags = flags,
	.run = run_report,
};

const struct command diff_command = {
	.name = "diff",
	.operands = "BEFORE AFTER",
	.summary = "say what changed between two recordings or perf.data files",
	.details = "Times are for each second of a file, and functions are matched by name, so the "
		   "lengths and the builds may differ. The options apply to both files. html is a "
		   "flame graph that is coloured by the change.",
	.min_operands = 2,
	.max_operands = 2,
	.operand_types = { FLAG_PATH, FLAG_PATH },
	.shared = SHARED_JSON | SHARED_NAMING,
	.flags = flags,
	.run = run_diff,
};
