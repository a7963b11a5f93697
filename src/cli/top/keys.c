/* The keys of `top`. */
#include "cli/top/screen.h"

#include "cli/top/display.h"

#define MEANING_COLUMN 22

struct capture {
	char *text;
	size_t size;
	struct sink sink;
};

static void capture_begin(struct capture *capture, bool color)
{
	capture->sink = (struct sink){ .file = memory_stream_open(&capture->text, &capture->size),
				       .color = color,
				       .width = display_size().columns };
}

/* The caller frees the text. */
static char *capture_end(struct capture *capture)
{
	fclose(capture->sink.file);
	return capture->text;
}

static void show_page(struct screen *screen, char *text)
{
	free(screen->page);
	screen->page = text;
	screen->first_page_line = 0;
}

static const struct screen_line *chosen_line(const struct screen *screen)
{
	return screen->lines.count ? &screen->lines.items[screen->chosen] : NULL;
}

/*
 * Gives all that the command prints on the chosen process. It has a session of its own, so that the
 * names that it loads go with it.
 */
static char *run_command(struct screen *screen, const char *name, const char *option, bool color)
{
	const struct command *command = command_find(name);
	SCOPED(memory_drop) char *pid = xasprintf("%d", (int)chosen_line(screen)->row->id.pid);
	const char *words[] = { pid, "--stop", stop_policy_names[screen->stop], option };
	struct capture capture;

	screen->message = xasprintf("Running %s on %s...", name, pid);
	screen_draw(screen);
	free(TAKE(screen->message));
	capture_begin(&capture, color);

	struct session own = { .out = capture.sink,
			       .err = capture.sink,
			       .deadline = DEADLINE_NEVER };

	for (const struct flag *flag = search_flags; flag->name; flag++)
		for (const char *const *text = arguments_all(&screen->session->search, flag->name);
		     text && *text; text++)
			arguments_add(&own.search, flag, *text);
	session_report(&own, command_run(&own, command, option ? 4 : 3, (char **)words));
	session_release(&own);
	return capture_end(&capture);
}

static void show_stack(struct screen *screen)
{
	const struct table_row *row = chosen_line(screen)->row;
	SCOPED(memory_drop)
	char *option =
		xasprintf("--%s=%ju", row->name ? "thread" : "task", (uintmax_t)row->id.number);

	show_page(screen, run_command(screen, "stacks", row->id.kind ? option : NULL, true));
}

static void show_verdict(struct screen *screen)
{
	show_page(screen, run_command(screen, "why", NULL, true));
}

static void save_dump(struct screen *screen)
{
	char *text = run_command(screen, "dump", NULL, false), *end = strchrnul(text, '\n');

	if (*end && end[1]) {
		show_page(screen, text);
	} else {
		*end = '\0';
		screen->message = text;
	}
}

static void set_open(struct screen *screen, bool is_open)
{
	const struct table_process *process = chosen_line(screen)->process;

	*(bool *)map_obtain_u64(&screen->toggled, (uint64_t)process->row.id.pid, sizeof(bool),
				NULL) = is_open;
	screen->followed = process->row.id;
}

static void open_row(struct screen *screen)
{
	set_open(screen, true);
}

static void close_row(struct screen *screen)
{
	set_open(screen, false);
}

static void toggle_row(struct screen *screen)
{
	set_open(screen, !screen_is_open(screen, chosen_line(screen)->process));
}

static void go_to_top(struct screen *screen)
{
	screen->followed = (struct task_id){ 0 };
	screen->chosen = 0;
}

static void change_order(struct screen *screen)
{
	screen->order = table_order_names[screen->order + 1] ? screen->order + 1 : ORDER_TROUBLE;
	go_to_top(screen);
}

static void start_typing(struct screen *screen)
{
	screen->is_typing = true;
}

static void clear_filter(struct screen *screen)
{
	screen->filter[0] = '\0';
	screen->is_typing = false;
}

static void toggle_pause(struct screen *screen)
{
	screen->is_paused = !screen->is_paused;
}

static void quit(struct screen *screen)
{
	screen->is_over = true;
}

static void show_keys(struct screen *screen);

static const struct {
	int keys[2];
	bool needs_row;
	void (*act)(struct screen *screen);
	const char *label, *meaning;
} bindings[] = {
	{ { PRESSED_ENTER },
	  true,
	  toggle_row,
	  "Enter",
	  "open or close a process's threads and tasks" },
	{ { PRESSED_RIGHT }, true, open_row, "Right", "open it" },
	{ { PRESSED_LEFT }, true, close_row, "Left", "close it" },
	{ { 's' }, true, show_stack, "s", "show the row's stack" },
	{ { 'w' }, true, show_verdict, "w", "show why its process is stuck" },
	{ { 'd' }, true, save_dump, "d", "save a dump of its process in this folder" },
	{ { '/' }, false, start_typing, "/", "filter by id, command, function or wait" },
	{ { PRESSED_ESCAPE }, false, clear_filter, "Esc", "clear the filter" },
	{ { 'o' }, false, change_order, "o", "sort by trouble, cpu, age, pid or name, in turn" },
	{ { 'p', ' ' }, false, toggle_pause, "p, Space", "pause, or go on" },
	{ { '?', 'h' }, false, show_keys, "?, h", "list the keys" },
	{ { 'q' }, false, quit, "q", "quit" },
};

static void print_key(struct sink *sink, const char *label, const char *meaning)
{
	sink_print(sink, STYLE_HEADING, "  %s", label);
	sink_pad(sink, MEANING_COLUMN);
	sink_line(sink, STYLE_PLAIN, "%s", meaning);
}

static void show_keys(struct screen *screen)
{
	struct capture capture;
	struct sink *sink = &capture.sink;

	capture_begin(&capture, true);
	sink_line(sink, STYLE_HEADING, "Keys");
	print_key(sink, "Up, Down, k, j", "choose a row; also PgUp, PgDn, Home and End");
	for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
		print_key(sink, bindings[i].label, bindings[i].meaning);
	sink_end_line(sink);
	sink_line(sink, STYLE_HEADING, "Columns");
	print_key(sink, "CPU%", "percent of one CPU, over the last few seconds");
	print_key(sink, "TIME", "# on a CPU   + ready   x blocked   . idle");
	print_key(sink, "FUNCTION", "the innermost function of the program's own code");
	print_key(sink, "AGE", "the wait has lasted at least this long");
	print_key(sink, "HOLDER", "the thread or process that it waits for; ? means probably");
	show_page(screen, capture_end(&capture));
}

/* False if the key moves nothing. The place may be left past the end. */
static bool move(const struct screen *screen, int key, size_t *place)
{
	size_t page = screen_room(screen);

	if (key == PRESSED_UP || key == 'k')
		*place -= MIN(*place, 1);
	else if (key == PRESSED_DOWN || key == 'j')
		*place += 1;
	else if (key == PRESSED_PAGE_UP)
		*place -= MIN(*place, page);
	else if (key == PRESSED_PAGE_DOWN || (key == ' ' && screen->page))
		*place += page;
	else if (key == PRESSED_HOME)
		*place = 0;
	else if (key == PRESSED_END)
		*place = INT32_MAX;
	else
		return false;
	return true;
}

static void type(struct screen *screen, int key)
{
	size_t length = strlen(screen->filter);

	if (key == PRESSED_ESCAPE) {
		clear_filter(screen);
	} else if (key == PRESSED_ENTER) {
		screen->is_typing = false;
	} else if (key == PRESSED_ERASE) {
		while (length > 0 && (screen->filter[--length] & 0xc0) == 0x80)
			continue;
		screen->filter[length] = '\0';
	} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < sizeof(screen->filter)) {
		screen->filter[length] = (char)key;
		screen->filter[length + 1] = '\0';
	}
	go_to_top(screen);
}

static void take_key(struct screen *screen, int key)
{
	free(TAKE(screen->message));
	if (screen->page) {
		if (!move(screen, key, &screen->first_page_line) &&
		    (key == 'q' || key == PRESSED_ESCAPE || key == PRESSED_ENTER ||
		     key == PRESSED_LEFT))
			show_page(screen, NULL);
	} else if (screen->is_typing) {
		type(screen, key);
	} else if (screen->lines.count && move(screen, key, &screen->chosen)) {
		screen->chosen = MIN(screen->chosen, screen->lines.count - 1);
		screen->followed = chosen_line(screen)->row->id;
	} else {
		for (size_t i = 0; i < ARRAY_SIZE(bindings); i++)
			if (key && (key == bindings[i].keys[0] || key == bindings[i].keys[1]) &&
			    (screen->lines.count || !bindings[i].needs_row))
				bindings[i].act(screen);
	}
}

void screen_take_keys(struct screen *screen)
{
	bool any = false;

	for (int key; !screen->is_over && (key = display_read_key()) != PRESSED_NOTHING;
	     any = true) {
		if (key == PRESSED_HANG_UP)
			quit(screen);
		else if (key != PRESSED_OTHER)
			take_key(screen, key);
		screen_list_lines(screen);
	}
	if (any && !screen->is_over)
		screen_draw(screen);
}
