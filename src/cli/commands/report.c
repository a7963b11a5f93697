/* `report`: views of a recording or a perf.data. */
#include "cli/commands/report.h"

#include "cli/output_file.h"
#include "cli/commands/profile_input.h"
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

static struct error *run_report(struct session *session, const struct arguments *args)
{
	const char *path = args->operands.count ? args->operands.items[0] : session->recording;
	const char *output = arguments_text(args, "output");
	bool json = arguments_has(args, "json");
	enum format format = arguments_choice(args, "format",
					      (int)(json ? FORMAT_JSON : format_of_name(output)));
	struct profile_options options = options_for(args, format);
	size_t rows = arguments_count(args, "top", REPORT_ROWS_DEFAULT);
	SCOPED(output_file_release) struct output_file file = { 0 };
	SCOPED(profile_input_release) struct profile_input input = { 0 };
	struct error *err;

	if (json && format != FORMAT_JSON)
		return error_new(ERROR_USAGE, "--json and --format %s disagree: give one of them",
				 format_names[format]);
	if (output && would_replace(output, path))
		return error_new(ERROR_USAGE, "%s is the file being read: give -o another name",
				 output);
	if (output && (strcmp(output, "-") == 0 || path_is_open_file(output, STDOUT_FILENO)))
		output = NULL;
	if (!output && session->out.is_terminal && format >= FORMAT_PPROF)
		return error_new(ERROR_USAGE, "--format %s is not for a terminal: add -o FILE",
				 format_names[format]);
	/* Before the reading, which may be long, and from a pipe can't be done twice. */
	if (output && (err = output_file_open(output, &file)))
		return error_wrap(err, "%s", output);
	if ((err = profile_input_read(session, args, &options, path, &input)))
		return err;
	if (!output)
		return render(&session->out, &input.view, format, rows);
	struct sink sink = { .file = file.stream, .width = session->out.width };

	return error_wrap(render(&sink, &input.view, format, rows) ?: output_file_commit(&file),
			  "%s", output);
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
