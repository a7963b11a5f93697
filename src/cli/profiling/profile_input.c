/* Reading a recording or a perf.data into the view that the flags ask for. */
#include "cli/profiling/profile_input.h"

#include "base/duration.h"
#include "base/file.h"
#include "profile/readers.h"

#include <errno.h>

#define READ_BUFFER_SIZE (128U << 10)

struct profile_options profile_input_options(const struct arguments *args)
{
	return (struct profile_options){
		.symbols = arguments_choice(args, "symbols", SYMBOLS_FULL),
		.from = arguments_duration(args, "from", 0),
		.to = arguments_duration(args, "to", UINT64_MAX),
		.threads = arguments_all(args, "thread"),
		.idle = arguments_all(args, "idle"),
		.blocked = arguments_all(args, "blocked"),
	};
}

struct error *profile_input_read_stream(struct session *session, const struct arguments *args,
					const struct profile_options *options, FILE *stream,
					struct profile_input *out)
{
	out->profile = profile_new(options, session->modules, &session->warnings);
	return profile_read(out->profile, stream)
		       ?: view_build(out->profile, arguments_choice(args, "view", VIEW_DEFAULT),
				     arguments_text(args, "event"), &out->view);
}

struct error *profile_input_read(struct session *session, const struct arguments *args,
				 const struct profile_options *options, const char *path,
				 struct profile_input *out)
{
	path = path ?: session->recording;
	if (!path)
		return error_new(ERROR_USAGE, "no FILE: name a recording or a perf.data%s",
				 session->in_shell ? ", or run `sample` first" : "");
	if (options->from >= options->to)
		return error_new(ERROR_USAGE, "--to must be later than --from");
	if (strcmp(path, "-") == 0) {
		if (isatty(STDIN_FILENO))
			return error_new(
				ERROR_USAGE,
				"standard input is a terminal: pipe a file in, or name it");
		return error_wrap(profile_input_read_stream(session, args, options, stdin, out),
				  "standard input");
	}
	SCOPED(memory_drop) char *buffer = xmalloc(READ_BUFFER_SIZE);
	SCOPED(stream_drop) FILE *stream = fopen(path, "re");

	if (!stream)
		return error_from_errno(errno, "opening %s", path);
	setvbuf(stream, buffer, _IOFBF, READ_BUFFER_SIZE);

	struct error *err = profile_input_read_stream(session, args, options, stream, out);

	/* On a pipe Ctrl-C is the usual way to end the recorder; on a file it drops the rest. */
	if (!err && interrupted && ftello(stream) >= 0)
		err = error_new(ERROR_TIMEOUT, "interrupted before its end");
	return error_wrap(err, "%s", path);
}

void profile_input_release(struct profile_input *input)
{
	view_release(&input->view);
	profile_free(input->profile);
}
