/* Turning a line of the shell into a command and its words, and running it. */
#include "base/duration.h"
#include "base/names.h"
#include "base/spelling.h"
#include "cli/selection.h"
#include "cli/shell/shell.h"

#include <ctype.h>
#include <readline/tilde.h>

#define SPACES " \t\r\n\f\v"
#define FOR_EACH_THREAD "thread apply all"

/* A phrase comes after any longer one that starts with it. */
const struct respelling gdb_phrases[] = {
	{ "thread apply all bt full", "stacks --each --locals" },
	{ "thread apply all bt", "stacks --each" },
	{ "thread apply all backtrace full", "stacks --each --locals" },
	{ "thread apply all backtrace", "stacks --each" },
	{ "info threads", "threads" },
	{ "info locals", "locals" },
	{ "info args", "locals --arguments" },
	{ "info registers", "regs" },
	{ "info all-registers", "regs" },
	{ "info frame", "frame" },
	{ "info stack", "backtrace" },
	{ "info sharedlibrary", "modules" },
	{ "info proc mappings", "maps" },
	{ "info symbol", "print/a" },
	{ NULL, NULL },
};

struct words {
	char **items; /* ends with a NULL that isn't counted */
	size_t count, capacity;
};

static void words_drop(struct words *words)
{
	vector_each(word, words)
		free(*word);
	vector_free(words);
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, SPACES);
}

/* Up to the next space outside quotes. 0 where the line ends or a comment starts. */
static size_t word_length(const char *text, bool *is_closed)
{
	size_t length = 0;
	char quote = '\0';

	for (; *text != '#' && text[length] && (quote || !strchr(SPACES, text[length])); length++)
		if (text[length] == '\\' && text[length + 1])
			length++;
		else if (text[length] == quote)
			quote = '\0';
		else if (!quote && strchr("'\"", text[length]))
			quote = text[length];
	*is_closed = !quote;
	return length;
}

static void add_unquoted(struct words *words, const char *text, size_t length)
{
	SCOPED(memory_drop) char *word = xstrndup(text, length);
	char **parts = buildargv(word);

	vector_push(words, *word == '~' ? tilde_expand(parts[0]) : xstrdup(parts[0]));
	freeargv(parts);
}

bool shell_takes_expression(const struct command *command)
{
	return command == &print_command || command == &ptype_command || command == &x_command ||
	       command == &list_command || command == &disasm_command;
}

static bool flag_needs_value(const struct command *command, const char *word, size_t length)
{
	const struct flag *flags[COMMAND_FLAGS_MAX];

	for (size_t i = command_flags(command, true, flags); i-- > 0;)
		if (strncmp(flags[i]->name, word + 2, length - 2) == 0)
			return flags[i]->type != FLAG_SWITCH;
	return false;
}

/* An expression needs no quotes here, but may have those that the command line needs.
 */
static void strip_needless_quotes(char *expression)
{
	char *start = *expression == '/'
			      ? (char *)skip_spaces(expression + strcspn(expression, SPACES))
			      : expression;
	size_t length = strlen(start);

	if (length > 3 && start[0] == '\'' && start[1] != '\\' &&
	    strchr(start + 1, '\'') == start + length - 1 && !strchr(start, '<')) {
		start[length - 1] = '\0';
		memmove(start, start + 1, length - 1);
	}
}

/* Where the operand is an expression, all but the long flags goes into it exactly as typed. */
static struct error *split_words(const struct command *command, const char *text,
				 struct words *words)
{
	SCOPED(memory_drop) char *expression = xcalloc(strlen(text) + 1, 1);
	bool is_closed, is_value = false;

	for (size_t length; (length = word_length(text = skip_spaces(text), &is_closed));
	     text += length) {
		bool is_flag = strncmp(text, "--", 2) == 0 && isalpha((unsigned char)text[2]);

		if (!is_closed)
			return error_new(ERROR_USAGE, "a quote is not closed in %s", text);
		if (!shell_takes_expression(command) || is_flag || is_value)
			add_unquoted(words, text, length);
		else if (length != 2 || strncmp(text, "--", 2) != 0)
			sprintf(expression + strlen(expression), "%s%.*s", *expression ? " " : "",
				(int)length, text);
		is_value = is_flag && flag_needs_value(command, text, length);
	}
	if (*expression) {
		strip_needless_quotes(expression);
		vector_push(words, xstrdup("--"));
		vector_push(words, TAKE(expression));
	}
	vector_push(words, NULL);
	words->count--;
	return NULL;
}

/* What follows phrase at the start of line, or NULL. As in gdb, each word may be cut short. */
static const char *after_phrase(const char *line, const char *phrase)
{
	do {
		size_t typed = strcspn(line, SPACES), whole = strcspn(phrase, " ");

		if (typed == 0 || typed > whole || strncmp(line, phrase, typed) != 0)
			return NULL;
		line = skip_spaces(line + typed);
		phrase = skip_spaces(phrase + whole);
	} while (*phrase);
	return line;
}

static bool runs_the_program(const char *name)
{
	static const char *const names[] = { "run",   "r",    "continue", "c", "next",   "n",
					     "step",  "s",    "break",    "b", "finish", "call",
					     "watch", "kill", "set",      NULL };

	return names_find(names, name) >= 0;
}

struct error *shell_find_command(const char *name, const struct command **out)
{
	struct suggestion suggestion = { .typed = name };
	const struct command *abbreviated = NULL;
	size_t abbreviations = 0;

	*out = command_find(name);
	if (*out)
		return NULL;
	if (runs_the_program(name))
		return error_new(
			ERROR_USAGE,
			"there is no %s: sonde only looks, and never controls or changes a target",
			name);
	if (strcmp(name, "info") == 0)
		return error_new(
			ERROR_USAGE,
			"info takes threads, locals, args, registers, frame, sharedlibrary, "
			"proc mappings or symbol");
	for (const struct command *const *command = commands; *command; command++) {
		suggestion_offer(&suggestion, (*command)->name);
		if (strncmp((*command)->name, name, strlen(name)) == 0 && abbreviations++ == 0)
			abbreviated = *command;
	}
	if (abbreviations == 1) {
		*out = abbreviated;
		return NULL;
	}
	suggestion_offer(&suggestion, "info");
	if (suggestion.best || abbreviated)
		return error_new(ERROR_USAGE, "unknown command %s: did you mean %s?", name,
				 abbreviated ? abbreviated->name : suggestion.best);
	return error_new(ERROR_USAGE, "unknown command %s: `help` lists them", name);
}

/* They come first, so that the line's own flags prevail. */
static void add_defaults(const struct shell *shell, const struct command *command,
			 struct words *words)
{
	static const char *const lasting[] = { "symbols", "stop", "timeout", "unwinder", NULL };
	const struct flag *flags[COMMAND_FLAGS_MAX];

	for (size_t i = command_flags(command, true, flags); i-- > 0;) {
		const char *value = arguments_text(shell->defaults, flags[i]->name);

		if (value && names_find(lasting, flags[i]->name) >= 0)
			vector_push(words, concat("--", flags[i]->name, "=", value, NULL));
	}
}

static struct error *run_command(struct shell *shell, const char *line)
{
	size_t length = 1 + strcspn(line + 1, SPACES "/"); /* x/8gx */
	SCOPED(memory_drop) char *name = xstrndup(line, length);
	SCOPED(words_drop) struct words words = { 0 };
	const struct command *command;
	struct error *err = shell_find_command(name, &command);

	if (err)
		return err;
	add_defaults(shell, command, &words);
	err = split_words(command, line + length, &words);
	if (err)
		return err;
	shell->quit = command == &quit_command && words.count == 0;
	err = command_run(shell->session, command, (int)words.count, words.items);
	if (!err && command == &open_command)
		shell_select_blamed(shell);
	return err;
}

static struct error *run_respelled(struct shell *shell, const char *line)
{
	for (const struct respelling *entry = gdb_phrases; entry->phrase; entry++) {
		const char *rest = after_phrase(line, entry->phrase);

		if (rest) {
			SCOPED(memory_drop)
			char *respelled = concat(entry->meaning, " ", rest, NULL);

			return run_command(shell, respelled);
		}
	}
	return run_command(shell, line);
}

/* Leaves the selection as it was. A thread in which the line fails doesn't stop the others. */
static struct error *run_in_each_thread(struct shell *shell, const char *line)
{
	struct session *session = shell->session;
	size_t thread = session->task, frame = session->frame, index;

	if (!session->target)
		return session_no_target_error();
	struct error *err = selection_find_thread(session, shell->defaults, NULL, &index);

	for (index = 0;
	     !err && !interrupted && session->look && index < session->look->threads.count;
	     index++) {
		const struct task *each = &session->look->tasks.items[index];

		session->task = index;
		session->frame = 0;
		sink_line(&session->out, STYLE_HEADING, "thread %d %s", each->carrier,
			  each->name ?: "");
		struct error *failure = run_respelled(shell, line);

		if (failure)
			session_report(session, failure);
	}
	if (session->look && thread < session->look->tasks.count) {
		session->task = thread;
		session->frame = frame;
	}
	return err;
}

struct error *shell_run_line(struct shell *shell, const char *line)
{
	line = skip_spaces(line);
	const char *each = after_phrase(line, FOR_EACH_THREAD);

	if (*line == '\0' || *line == '#')
		return NULL;
	if (each && *each == '\0')
		return error_new(ERROR_USAGE, FOR_EACH_THREAD " needs a command, such as bt");
	/* Whole stacks are quicker taken together. */
	const char *rest =
		each ? after_phrase(each, "bt") ?: after_phrase(each, "backtrace") : NULL;

	if (each && (!rest || isdigit((unsigned char)*rest)))
		return run_in_each_thread(shell, each);
	return run_respelled(shell, line);
}
