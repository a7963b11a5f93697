/* The shell on a terminal: readline, the prompt, history and Ctrl-C. */
#include "base/duration.h"
#include "base/file.h"
#include "cli/selection.h"
#include "cli/shell/shell.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <readline/history.h>
#include <readline/readline.h>
#include <sys/stat.h>

#define HISTORY_LINES 1000
#define WORD_BREAKS " \t\"'=,*&()[]<>.+!@"

/* readline's callbacks take no context. */
static struct session *completing_session;

/* Makes the directories that lead to it. NULL where there is no home. */
static char *history_path(void)
{
	const char *state = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
	char *path = state && *state == '/' ? concat(state, "/sonde/history", NULL)
		     : home && *home        ? concat(home, "/.local/state/sonde/history", NULL)
					    : NULL;

	for (char *slash = path; slash && (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		mkdir(path, S_IRWXU);
		*slash = '/';
	}
	return path;
}

/* Each line is appended at once, so that shells side by side, or one that is killed, lose none. */
static void remember(const char *line, const char *path)
{
	const HIST_ENTRY *last = history_get(history_base + history_length - 1);

	if (line[strspn(line, " \t")] == '\0' || (last && strcmp(last->line, line) == 0))
		return;
	add_history(line);
	if (path && append_history(1, path) == ENOENT)
		write_history(path);
}

static char **complete(const char *word, int start, int end)
{
	SCOPED(memory_drop) char *line = xstrndup(rl_line_buffer, (size_t)end);
	struct completions found = shell_complete(completing_session, line, (size_t)start);

	rl_attempted_completion_over = !found.are_paths;
	if (found.count == 0)
		return NULL;
	/* The first is what replaces the word: as much as they all share. */
	size_t shared = strlen(found.items[0]);

	vector_each(item, &found)
		while (strncmp(*item, found.items[0], shared) != 0)
			shared--;
	vector_reserve(&found, 2);
	memmove(found.items + 1, found.items, found.count * sizeof(*found.items));
	found.items[0] = shared < strlen(word) ? xstrdup(word) : xstrndup(found.items[1], shared);
	if (found.count == 1)
		free(found.items[found.count--]);
	found.items[found.count + 1] = NULL;
	return found.items;
}

/* In an expression a word ends at an operator, but a path or a flag runs on to the next space. */
static char *word_breaks(void)
{
	SCOPED(memory_drop) char *line = xstrndup(rl_line_buffer, (size_t)rl_point);

	return shell_is_in_expression(line) ? WORD_BREAKS : " \t\"'=,";
}

/* Gives up the line on Ctrl-C, where readline's own reader would go on waiting. */
static int read_key(FILE *input)
{
	struct pollfd terminal = { .fd = fileno(input), .events = POLLIN };
	sigset_t all, usual;

	sigfillset(&all);
	for (int ready = -1; ready < 0; rl_check_signals()) {
		/* With signals blocked until the wait begins, none can slip in after the check. */
		sigprocmask(SIG_BLOCK, &all, &usual);
		if (!interrupted && !rl_pending_signal())
			ready = ppoll(&terminal, 1, NULL, &usual);
		sigprocmask(SIG_SETMASK, &usual, NULL);
		if (interrupted)
			return '\n';
	}
	return rl_getc(input);
}

/* Names from a target go through a sink, so that they can't drive the terminal. */
static char *make_prompt(const struct session *session)
{
	char *prompt = NULL;
	size_t size;
	struct sink sink = { .file = memory_stream_open(&prompt, &size) };

	sink_print(&sink, STYLE_PLAIN, "sonde");
	if (session->target) {
		const struct target_info *info = &session->target->info;

		sink_print(&sink, STYLE_PLAIN, " %s[%s]", info->name,
			   lbasename(session->target_spec));
	}
	if (session->look && session->task < session->look->tasks.count) {
		struct task_id id = session->look->tasks.items[session->task].id;

		sink_print(&sink, STYLE_PLAIN, " %s %ju #%zu", id.kind->noun, (uintmax_t)id.number,
			   session->frame);
	}
	sink_print(&sink, STYLE_PLAIN, "> ");
	fclose(sink.file);
	return prompt;
}

/* A target that the line opens is looked at, so that the prompt has a thread and a frame. */
static void run_line(struct shell *shell, const char *line)
{
	struct session *session = shell->session;
	const struct target *before = session->target;

	session_report(session, shell_run_line(shell, line));
	if (interrupted) /* the terminal has echoed ^C */
		fputc('\n', rl_outstream);
	else if (session->target && session->target != before && !session->look)
		session_report(session, shell_run_line(shell, "thread"));
}

static void follow_width(struct sink *out)
{
	int columns;

	rl_get_screen_size(NULL, &columns);
	if (out->is_terminal && columns > 0)
		out->width = (size_t)columns;
}

static void set_up_readline(struct session *session, const char *history)
{
	completing_session = session;
	rl_readline_name = "sonde";
	rl_outstream = session->out.is_terminal ? stdout : stderr;
	rl_getc_function = read_key;
	rl_attempted_completion_function = complete;
	rl_completion_word_break_hook = word_breaks;
	rl_completer_quote_characters = "'\"";
	rl_filename_quote_characters = " '\"";
	using_history();
	stifle_history(HISTORY_LINES);
	if (history && read_history(history) == 0)
		history_truncate_file(history, HISTORY_LINES);
}

void shell_interact(struct shell *shell)
{
	struct session *session = shell->session;
	SCOPED(memory_drop) char *history = history_path();

	set_up_readline(session, history);
	if (session->target)
		run_line(shell, "thread");
	else
		sink_line(&session->out, STYLE_DIM,
			  "`open PID` or `open CORE` chooses a target, and `help` lists the "
			  "commands");
	while (!shell->quit && interrupted != SIGTERM) {
		SCOPED(memory_drop) char *prompt = make_prompt(session);

		interrupted = 0;
		fflush(session->out.file);
		SCOPED(memory_drop) char *text = readline(prompt);
		char *rest = text;
		const char *line;

		if (!text) {
			fputc('\n', rl_outstream);
			break;
		}
		follow_width(&session->out);
		/* A paste arrives whole. */
		while (!interrupted && !shell->quit && (line = strsep(&rest, "\r\n"))) {
			remember(line, history);
			run_line(shell, line);
		}
	}
	clear_history();
}
