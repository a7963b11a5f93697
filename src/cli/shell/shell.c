/* `shell`: commands from -c, from a script on standard input, or from the terminal. */
#include "cli/shell/shell.h"
#include "base/utf8.h"

#include "base/duration.h"

#include <errno.h>
#include <unistd.h>

#define LINE_LENGTH_MAX 65536

/* number is the line's in a script, else 0. False when no further line is to be run. */
static bool run_batch_line(struct shell *shell, const char *line, size_t number)
{
	struct session *session = shell->session;
	enum exit_status before = session->status;

	if (interrupted) {
		session_report(session,
			       error_new(ERROR_TIMEOUT, "interrupted, with commands left to run"));
		return false;
	}
	session->status = EXIT_DONE;
	struct error *err = shell_run_line(shell, line);

	fflush(session->out.file);
	if (err)
		session_report(session, number ? error_wrap(err, "line %zu", number) : err);
	if (err || session->status == EXIT_FAILED || session->status == EXIT_USAGE) {
		session->status = EXIT_FAILED;
		return false;
	}
	session_raise_status(session, before);
	return !shell->quit;
}

/* A line ends with LF, CR LF or CR. Gives its length, which is at most size, or -1 at the end. */
static ssize_t read_line(FILE *script, char *line, size_t size)
{
	size_t length = 0;
	int c = EOF;

	while (length < size && (c = getc(script)) != EOF && c != '\n' && c != '\r')
		line[length++] = (char)c;
	if (c == '\r' && (c = getc(script)) != '\n')
		ungetc(c, script);
	line[length] = '\0';
	return length == 0 && feof(script) ? -1 : (ssize_t)length;
}

static struct error *run_script(struct shell *shell, FILE *script)
{
	SCOPED(memory_drop) char *line = xmalloc(LINE_LENGTH_MAX + 1);
	ssize_t length;

	for (size_t number = 1; (length = read_line(script, line, LINE_LENGTH_MAX)) >= 0;
	     number++) {
		if (ferror(script) && !interrupted)
			return error_from_errno(errno, "reading commands from standard input");
		if (strlen(line) != (size_t)length)
			return error_new(ERROR_CORRUPT,
					 "line %zu is not UTF-8 text: save the script as UTF-8",
					 number);
		if (length == LINE_LENGTH_MAX)
			return error_new(ERROR_LIMIT, "line %zu is longer than %d bytes", number,
					 LINE_LENGTH_MAX - 1);
		if (!run_batch_line(shell, line + utf8_mark_length(line), number))
			break;
	}
	return NULL;
}

static struct error *run(struct session *session, const struct arguments *args)
{
	const char *const *lines = arguments_all(args, "command");
	struct shell shell = { .session = session, .defaults = args };

	if (session->in_shell)
		return error_new(ERROR_USAGE,
				 "this is the shell already: `open` changes its target");
	session->in_shell = true;
	shell.has_prompt = !lines && isatty(STDIN_FILENO);
	shell_select_blamed(&shell);
	session_show_warnings(session);
	if (lines) {
		while (*lines && run_batch_line(&shell, *lines, 0))
			lines++;
		return NULL;
	}
	if (!shell.has_prompt)
		return run_script(&shell, stdin);
	shell_interact(&shell);
	session->status = EXIT_DONE;
	return NULL;
}

const struct command shell_command = {
	.name = "shell",
	.summary = "run commands on one target, with its symbols kept loaded",
	.details = "Commands come from -c, else from standard input: a terminal gets a prompt, and "
		   "anything else is read as a script. -c and scripts stop at the first error, and "
		   "exit 1. A live target is never held stopped between commands.",
	.target = TAKES_MAYBE_TARGET,
	.shared = SHARED_NAMING | SHARED_LOOK,
	.flags =
		(const struct flag[]){
			{ "command", 'c', FLAG_TEXT, "COMMAND",
			  "run this and exit; may be repeated", NULL },
			{ "blamed", 0, FLAG_SWITCH, NULL,
			  "with -c or a script, open a core at the frame that `why` blames, as the "
			  "prompt does",
			  NULL },
			{ 0 },
		},
	.run = run,
};
