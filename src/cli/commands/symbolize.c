/* `sonde symbolize`: names the frames of saved `stacks --json` output. */
#include "base/file.h"
#include "base/utf8.h"
#include "cli/session.h"
#include "output/stacks/stacks.h"
#include "output/stacks/read.h"

#include <ctype.h>
#include <elf.h>
#include <errno.h>

#define INPUT_MAX_MIB 256
#define READ_CHUNK 65536
#define REMEDY "give what `sonde stacks --json` printed"

struct input {
	char *items;
	size_t count, capacity;
};

static const struct flag flags[] = {
	{ .name = "each", .help = "one stack per thread, with addresses, and nothing folded" },
	{ .name = "source", .help = "show each frame's line of source" },
	{ 0 },
};

/* The user names this file, so it may be a pipe. */
static struct error *read_input(const char *path, struct input *input)
{
	bool is_stdin = strcmp(path, "-") == 0;
	SCOPED(stream_drop) FILE *file = is_stdin ? NULL : fopen(path, "re");
	FILE *stream = is_stdin ? stdin : file;

	while (stream && !feof(stream) && !ferror(stream)) {
		if (input->count > (size_t)INPUT_MAX_MIB << 20)
			return error_new(ERROR_LIMIT,
					 "it is larger than %d MiB; split it between documents",
					 INPUT_MAX_MIB);
		vector_reserve(input, READ_CHUNK);
		input->count += fread(input->items + input->count, 1, READ_CHUNK, stream);
		if (input->count >= SELFMAG && memcmp(input->items, ELFMAG, SELFMAG) == 0)
			return error_new(
				ERROR_UNSUPPORTED,
				"it is an ELF file; for a core use `sonde stacks`, or " REMEDY);
	}
	return !stream || ferror(stream) ? error_from_errno(errno, "cannot read it") : NULL;
}

static void skip_blanks(struct cursor *text)
{
	size_t mark = strlen(BYTE_ORDER_MARK);

	for (;;) {
		if (text->left && isspace(text->at[0]))
			cursor_take(text, 1);
		else if (text->left >= mark && memcmp(text->at, BYTE_ORDER_MARK, mark) == 0)
			cursor_take(text, mark);
		else
			return;
	}
}

static struct error *print_document(struct session *session, const struct arguments *args,
				    const json_t *document)
{
	struct stacks_reading reading = { session->modules,
					  session_look_options(session, args).symbols,
					  &session->warnings };
	SCOPED(look_drop) struct look *saved = NULL;
	SCOPED(error_drop) struct error *err = stacks_read(document, &reading, &saved);

	if (err)
		return error_new(err->code, "%s; " REMEDY, err->message);

	struct stacks_view view = {
		.look = saved,
		.each = arguments_has(args, "each"),
		.sources = arguments_has(args, "source") ? session->modules : NULL,
	};

	if (arguments_has(args, "json"))
		stacks_print_json(&session->out, &view, &session->warnings);
	else
		stacks_print_text(&session->out, &view);
	return NULL;
}

static struct error *print_documents(struct session *session, const struct arguments *args,
				     struct cursor text)
{
	size_t number = 0;

	for (skip_blanks(&text); text.left; skip_blanks(&text)) {
		json_error_t problem;
		json_auto_t *document = json_loadb((const char *)text.at, text.left,
						   JSON_DISABLE_EOF_CHECK, &problem);

		if (number++ && !arguments_has(args, "json"))
			sink_line(&session->out, STYLE_PLAIN, "%s", "");
		if (!document)
			return error_new(
				ERROR_CORRUPT,
				"document %zu is not JSON: line %d, column %d: %s; " REMEDY, number,
				problem.line, problem.column, problem.text);
		cursor_take(&text, (uint64_t)problem.position);

		struct error *err = print_document(session, args, document);

		if (err)
			return error_wrap(err, "document %zu", number);
		/* Each document carries its own warnings. */
		session_flush_warnings(session);
	}
	return number ? NULL : error_new(ERROR_CORRUPT, "it is empty; " REMEDY);
}

static struct error *run_symbolize(struct session *session, const struct arguments *args)
{
	const char *path = args->operands.items[0];
	SCOPED(vector_drop) struct input input = { 0 };
	struct error *err = read_input(path, &input);

	err = err ?: print_documents(session, args, cursor_over(input.items, input.count));
	return error_wrap(err, "%s", strcmp(path, "-") == 0 ? "standard input" : path);
}

const struct command symbolize_command = {
	.name = "symbolize",
	.operands = "FILE",
	.summary = "name the frames of saved `stacks --json` output",
	.details = "FILE is what `sonde stacks --symbols none --json` printed, here or on another "
		   "machine; - is standard input. Files are matched by build id.",
	.min_operands = 1,
	.max_operands = 1,
	.operand_types = { FLAG_PATH },
	.shared = SHARED_JSON | SHARED_NAMING,
	.flags = flags,
	.run = run_symbolize,
};
