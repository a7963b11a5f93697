/* The program: signals, choosing the command, and the exit status. */
#include "config.h"

#include "base/mapped_files.h"
#include "base/spelling.h"
#include "cli/interrupt.h"
#include "cli/session.h"

#include <errno.h>
#include <locale.h>
#include <signal.h>
#include <unistd.h>

/* libdw asserts that some of its allocations succeed. Any other abort takes its course. */
static void explain_abort(int signal_number)
{
	static const char message[] = "sonde: out of memory; free some, or raise `ulimit -v`\n";

	if (errno != ENOMEM) {
		raise(signal_number);
		return;
	}

	UNUSED ssize_t written = write(STDERR_FILENO, message, sizeof(message) - 1);

	_exit(EXIT_FAILED);
}

static void set_up_process(void)
{
	static char out_buffer[64 << 10], err_buffer[BUFSIZ];

	interrupt_catch_signals();
	sigaction(SIGABRT,
		  &(struct sigaction){ .sa_handler = explain_abort, .sa_flags = SA_RESETHAND },
		  NULL);
	mapped_files_guard(interrupt_do_last_act);
	/* These turn into write errors, which are reported. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	xmalloc_set_program_name("sonde");
	memory_reserve_stack();
	setvbuf(stdout, out_buffer, isatty(STDOUT_FILENO) ? _IOLBF : _IOFBF, sizeof(out_buffer));
	setvbuf(stderr, err_buffer, _IOLBF, sizeof(err_buffer));
	if (isatty(STDOUT_FILENO))
		setlocale(LC_CTYPE, "");
}

static bool takes_value(const char *word)
{
	const struct flag *flags[COMMAND_FLAGS_MAX];

	for (const struct command *const *command = commands; *command; command++)
		for (size_t i = command_flags(*command, false, flags); i-- > 0;)
			if (word[1] == '-' ? strcmp(word + 2, flags[i]->name) == 0
					   : word[1] == flags[i]->letter && !word[2])
				return flags[i]->type != FLAG_SWITCH;
	return false;
}

/* The index of the first word that is neither an option nor an option's value, or count. */
static int first_operand(int count, char **words)
{
	int at = 0;

	while (at < count && words[at][0] == '-' && words[at][1] && strcmp(words[at], "--") != 0)
		at += takes_value(words[at]) ? 2 : 1;
	return MIN(at, count);
}

/* If the first word is neither a file nor a pid, it was meant as a command. */
static struct error *refuse_mistyped_command(int count, char **words)
{
	const char *word = words[0];
	bool is_alone = first_operand(count - 1, words + 1) == count - 1;
	struct suggestion nearest = { .typed = word };

	if (strpbrk(word, "/.-0123456789") || strcmp(word, "core") == 0 || access(word, F_OK) == 0)
		return NULL;
	for (const struct command *const *command = commands; *command; command++)
		if (!(*command)->shell_only)
			suggestion_offer(&nearest, (*command)->name);
	if (nearest.best)
		return error_new(ERROR_USAGE, "unknown command '%s'; did you mean %s?", word,
				 nearest.best);
	/* Alone, it may as well be a core that is missing, which has its own exit status. */
	return error_new(is_alone ? ERROR_NOT_FOUND : ERROR_USAGE,
			 "unknown command '%s', and no file has that name; see sonde --help", word);
}

static bool is_either(const char *word, const char *a, const char *b)
{
	return strcmp(word, a) == 0 || strcmp(word, b) == 0;
}

static struct error *run(struct session *session, int count, char **words)
{
	if (count == 0 && isatty(STDIN_FILENO))
		return command_run(session, command_find("shell"), 0, words);
	if (count == 1 && is_either(words[0], "--help", "-h")) {
		commands_print_help(session);
		return NULL;
	}
	if (count > 0 && is_either(words[0], "--version", "-V")) {
		sink_line(&session->out, STYLE_PLAIN, "%s", PACKAGE_STRING);
		return NULL;
	}

	int at = first_operand(count, words);
	const struct command *command = at < count ? command_find(words[at]) : NULL;

	if (!command) {
		struct error *err =
			at < count ? refuse_mistyped_command(count - at, words + at) : NULL;

		return err ?: command_run(session, command_find("stacks"), count, words);
	}
	memmove(words + 1, words, (size_t)at * sizeof(*words));
	return command_run(session, command, count - 1, words + 1);
}

int main(int argc, char **argv)
{
	SCOPED(session_release) struct session session;

	session_init(&session);
	set_up_process();
	session_report(&session, run(&session, argc - 1, argv + 1));
	if ((fflush(stdout) != 0 || ferror(stdout)) && !session_reader_left())
		session_report(&session, error_from_errno(errno ?: EIO, "writing the output"));
	if (EXIT_FREES) {
		session.look = NULL;
		session.modules = NULL;
	}
	return (int)session.status;
}
