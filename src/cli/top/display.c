/* Drawing lines and reading keys with ncurses, and giving the terminal back. */
#include "cli/top/display.h"

#include "base/library.h"
#include "base/utf8.h"
#include "cli/interrupt.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <termios.h>
#include <unistd.h>

#define ESCAPE_DELAY_MS 50
#define COLOR_COUNT 8
/* Of the codes in "\033[1;31m". */
#define CODE_BOLD 1
#define CODE_DIM 2
#define CODE_BLACK 30

/* clang-format off */
#define CURSES_FUNCTIONS(F) \
	F(newterm) F(endwin) F(newwin) F(cbreak) F(noecho) F(keypad) F(nodelay) \
	F(curs_set) F(set_escdelay) F(tigetstr) F(has_colors) F(start_color) \
	F(use_default_colors) F(init_pair) F(getmaxx) F(getmaxy) F(werase) F(wmove) F(wattr_set) \
	F(waddnwstr) F(wchgat) F(wrefresh) F(wgetch) F(typeahead)
/* clang-format on */

static struct {
	CURSES_FUNCTIONS(LIBRARY_POINTER)
} curses;

/* SIGINT and SIGTERM end the work in good order, and ncurses itself sees to SIGTSTP. */
static const int fatal_signals[] = { SIGHUP,  SIGQUIT, SIGILL,  SIGABRT, SIGFPE,
				     SIGUSR1, SIGSEGV, SIGUSR2, SIGALRM, SIGXCPU };

/* Static, since a signal's handler needs it. */
static struct {
	SCREEN *screen;
	WINDOW *window;
	bool color;
	volatile sig_atomic_t is_taken;
	struct termios modes;
	char farewell[256]; /* what undoes all that ncurses has told the terminal */
	struct sigaction actions[NSIG];
} display;

/* endwin is not safe in a handler, nor on another thread. */
static void give_back(void)
{
	if (!display.is_taken)
		return;
	display.is_taken = false;

	UNUSED ssize_t written = write(STDOUT_FILENO, display.farewell, strlen(display.farewell));

	tcsetattr(STDIN_FILENO, TCSANOW, &display.modes);
}

static void give_back_and_die(int number)
{
	give_back();
	sigaction(number, &display.actions[number], NULL);
	raise(number);
}

static void prepare_for_any_exit(void)
{
	static const char *const capabilities[] = { "sgr0", "rmkx", "cnorm", "rmcup" };

	display.farewell[0] = '\0';
	for (size_t i = 0, used = 0; i < ARRAY_SIZE(capabilities); i++) {
		const char *text = curses.tigetstr(capabilities[i]) ?: "";

		/* What follows "$<" is a delay, and no part of the text. */
		snprintf(display.farewell + used, sizeof(display.farewell) - used, "%.*s",
			 (int)((strstr(text, "$<") ?: strchr(text, '\0')) - text), text);
		used = strlen(display.farewell);
	}
	display.is_taken = true;
	interrupt_set_last_act(give_back);
	atexit(give_back);
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++) {
		int number = fatal_signals[i];

		sigaction(number, NULL, &display.actions[number]);
		if (display.actions[number].sa_handler == SIG_DFL || number == SIGABRT)
			sigaction(number, &(struct sigaction){ .sa_handler = give_back_and_die },
				  NULL);
	}
}

struct error *display_open(bool color)
{
	struct error *err = LIBRARY_LOAD(NCURSES_SONAME, CURSES_FUNCTIONS, &curses);

	if (err)
		return err;
	tcgetattr(STDIN_FILENO, &display.modes);
	/* ncurses can't free a screen and make another safely, so the shell's next `top` reuses it.
	 */
	display.screen = display.screen ?: curses.newterm(NULL, stdout, stdin);
	if (!display.screen || !curses.tigetstr("cup")) {
		if (display.screen)
			curses.endwin();
		return error_new(ERROR_UNSUPPORTED, "TERM is '%s', which can't show a screen here",
				 getenv("TERM") ?: "");
	}
	prepare_for_any_exit();
	display.window = display.window ?: curses.newwin(0, 0, 0, 0);
	if (!display.window)
		xmalloc_failed(0);
	curses.cbreak();
	curses.noecho();
	curses.curs_set(0);
	curses.typeahead(-1);
	curses.set_escdelay(ESCAPE_DELAY_MS);
	curses.keypad(display.window, true);
	curses.nodelay(display.window, true);
	display.color = color && curses.has_colors() && curses.start_color() == OK;

	short background = display.color && curses.use_default_colors() == OK ? -1 : COLOR_BLACK;

	for (short i = 1; display.color && i < COLOR_COUNT; i++)
		curses.init_pair(i, i, background);
	return NULL;
}

void display_close(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(fatal_signals); i++)
		sigaction(fatal_signals[i], &display.actions[fatal_signals[i]], NULL);
	curses.endwin();
	display.is_taken = false;
	tcsetattr(STDIN_FILENO, TCSANOW, &display.modes);
}

struct display_size display_size(void)
{
	return (struct display_size){ (size_t)curses.getmaxx(display.window),
				      (size_t)curses.getmaxy(display.window) };
}

/* Only the sink writes an escape: those of a target it spells out. Gives what follows this one. */
static const char *take_style(const char *text)
{
	attr_t attributes = A_NORMAL;
	short pair = 0;
	char *rest = (char *)text + 1;

	while (*rest == '[' || *rest == ';') {
		long code = strtol(rest + 1, &rest, 10);

		attributes |= code == CODE_BOLD ? A_BOLD : code == CODE_DIM ? A_DIM : A_NORMAL;
		if (display.color && code > CODE_BLACK && code < CODE_BLACK + COLOR_COUNT)
			pair = (short)(code - CODE_BLACK);
	}
	curses.wattr_set(display.window, attributes, pair, NULL);
	return rest + (*rest == 'm');
}

/* Gives the start of the next. */
static const char *show_line(const char *text, size_t columns)
{
	for (size_t used = 0; *text && *text != '\n';) {
		uint32_t character;

		if (*text == '\033') {
			text = take_style(text);
			continue;
		}

		size_t size = utf8_decode(text, &character);
		wchar_t shown =
			size && wcwidth((wchar_t)character) >= 0 ? (wchar_t)character : L'?';

		used += (size_t)wcwidth(shown);
		if (used <= columns)
			curses.waddnwstr(display.window, &shown, 1);
		text += MAX(size, 1);
	}
	return text + (*text == '\n');
}

void display_show(const char *text, size_t highlighted)
{
	struct display_size size = display_size();

	curses.werase(display.window);
	for (size_t line = 0; line < size.lines && *text; line++) {
		curses.wmove(display.window, (int)line, 0);
		text = show_line(text, size.columns);
	}
	if (highlighted < size.lines) {
		curses.wmove(display.window, (int)highlighted, 0);
		curses.wchgat(display.window, -1, A_REVERSE, 0, NULL);
	}
	curses.wrefresh(display.window);
}

int display_read_key(void)
{
	static const struct {
		int code;
		enum key key;
	} keys[] = {
		{ KEY_UP, PRESSED_UP },           { KEY_DOWN, PRESSED_DOWN },
		{ KEY_LEFT, PRESSED_LEFT },       { KEY_RIGHT, PRESSED_RIGHT },
		{ KEY_PPAGE, PRESSED_PAGE_UP },   { KEY_NPAGE, PRESSED_PAGE_DOWN },
		{ KEY_HOME, PRESSED_HOME },       { KEY_END, PRESSED_END },
		{ KEY_ENTER, PRESSED_ENTER },     { '\r', PRESSED_ENTER },
		{ KEY_BACKSPACE, PRESSED_ERASE }, { '\b', PRESSED_ERASE },
	};
	struct pollfd input = { .fd = STDIN_FILENO };
	int code = curses.wgetch(display.window);

	if (code == ERR)
		return poll(&input, 1, 0) == 1 ? PRESSED_HANG_UP : PRESSED_NOTHING;
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		if (keys[i].code == code)
			return keys[i].key;
	return code <= UINT8_MAX ? code : PRESSED_OTHER;
}
