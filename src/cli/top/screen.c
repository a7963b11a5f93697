/* Laying out the screen of `top`. */
#include "cli/top/screen.h"

#include "cli/top/display.h"
#include "output/board/table.h"
#include "output/own_frame.h"
#include "output/wait.h"

#define LINES_ABOVE 2
#define DETAIL_LINES 2
/* A lower screen has no room for the details. */
#define DETAILS_HEIGHT_MIN 10

bool screen_is_open(const struct screen *screen, const struct table_process *process)
{
	const bool *is_open = map_find_u64(&screen->toggled, (uint64_t)process->row.id.pid);

	return table_process_opens(process) &&
	       (is_open ? *is_open : screen->table->processes.count == 1);
}

static bool fits_filter(const struct screen *screen, const struct table_row *row)
{
	if (!screen->filter[0])
		return true;

	SCOPED(memory_drop) char *function = own_frame_name(row->place);
	SCOPED(memory_drop) char *wait = wait_describe(&row->wait);
	SCOPED(memory_drop)
	char *words = xasprintf("%ju\n%s\n%s\n%s\n%s",
				(uintmax_t)row->id.number ?: (uintmax_t)row->id.pid,
				row->name ?: row->id.kind->plural, function, wait ?: "",
				standing_names[row->standing]);

	return strcasestr(words, screen->filter);
}

/* A process that fits shows all of its parts, and any other just those that fit. */
static void list_process(struct screen *screen, const struct table_process *process)
{
	bool fits = fits_filter(screen, &process->row), is_open = screen_is_open(screen, process);
	size_t before = screen->lines.count;

	vector_push(&screen->lines, (struct screen_line){ process, &process->row });
	if (is_open || !fits)
		vector_each(part, &process->parts)
			if (fits || fits_filter(screen, part))
				vector_push(&screen->lines, (struct screen_line){ process, part });
	if (!fits && screen->lines.count == before + 1)
		screen->lines.count = before;
}

void screen_list_lines(struct screen *screen)
{
	screen->lines.count = 0;
	table_sort(screen->table, screen->order);
	vector_each(process, &screen->table->processes)
		list_process(screen, process);
	for (size_t i = 0; i < screen->lines.count; i++)
		if (memcmp(&screen->lines.items[i].row->id, &screen->followed,
			   sizeof(screen->followed)) == 0)
			screen->chosen = i;
	screen->chosen = MIN(screen->chosen, MAX(screen->lines.count, 1) - 1);
}

static size_t detail_lines(void)
{
	return display_size().lines >= DETAILS_HEIGHT_MIN ? DETAIL_LINES : 0;
}

size_t screen_room(const struct screen *screen)
{
	size_t taken = 1 + (screen->page ? 0 : LINES_ABOVE + detail_lines());

	return MAX(display_size().lines, taken + 1) - taken;
}

static void print_blank_lines(struct sink *sink, size_t count)
{
	while (count-- > 0)
		sink_end_line(sink);
}

static void print_last_line(struct sink *sink, const struct screen *screen)
{
	if (screen->is_typing) {
		sink_print(sink, STYLE_HEADING, "Filter: %s_", screen->filter);
		sink_print(sink, STYLE_DIM, "  Enter keeps it, Esc clears it");
		return;
	}
	if (screen->message) {
		sink_print(sink, STYLE_HEADING, "%s", screen->message);
		return;
	}
	if (screen->filter[0])
		sink_print(sink, STYLE_HEADING, "Filter: %s  ", screen->filter);
	sink_print(sink, STYLE_DIM,
		   "? keys  Enter open  s stack  w why  d dump  / filter  o order: %s  q quit",
		   table_order_names[screen->order]);
}

static void print_table(struct sink *sink, struct screen *screen)
{
	struct table_columns columns = table_choose_columns(screen->table, sink->width);
	size_t room = screen_room(screen), count = screen->lines.count;

	screen->first_shown =
		MIN(screen->first_shown, MIN(screen->chosen, MAX(count, room) - room));
	screen->first_shown = MAX(screen->first_shown + room, screen->chosen + 1) - room;

	size_t end = MIN(screen->first_shown + room, count);

	if (screen->is_paused)
		sink_print(sink, STYLE_ALARM, "PAUSED  ");
	table_print_summary(sink, screen->table);
	if (screen->refused)
		sink_print(sink, STYLE_DIM, "; no permission for %zu more", screen->refused);
	sink_end_line(sink);
	table_print_header(sink, columns);
	for (size_t i = screen->first_shown; i < end; i++) {
		const struct screen_line *line = &screen->lines.items[i];
		char mark = screen_is_open(screen, line->process) ? '-' : '+';

		if (line->row->id.kind || !table_process_opens(line->process))
			mark = ' ';
		table_print_row(sink, columns, line->row, mark);
	}
	print_blank_lines(sink, screen->first_shown + room - end);
	if (count && detail_lines())
		table_print_details(sink, screen->lines.items[screen->chosen].row);
	else
		print_blank_lines(sink, detail_lines());
	print_last_line(sink, screen);
}

/* The length of what fits in so many columns. A style takes none. */
static size_t measure_line(const char *text, size_t columns)
{
	size_t length = 0;

	for (size_t used = 0; text[length] && text[length] != '\n'; length++) {
		if (text[length] == '\033')
			length += strcspn(text + length, "m");
		else if ((text[length] & 0xc0) != 0x80 && used++ == columns)
			break;
	}
	return length;
}

/* The page has been through a sink already. Its long lines are wrapped. */
static void print_page(struct sink *sink, struct screen *screen)
{
	SCOPED(vector_drop) VECTOR(const char *) starts = { 0 };
	size_t room = screen_room(screen);

	for (const char *at = screen->page; *at; at += *at == '\n') {
		vector_push(&starts, at);
		at += measure_line(at, sink->width);
	}
	screen->first_page_line = MIN(screen->first_page_line, MAX(starts.count, room) - room);

	size_t end = MIN(screen->first_page_line + room, starts.count);

	for (size_t i = screen->first_page_line; i < end; i++) {
		fwrite(starts.items[i], 1, measure_line(starts.items[i], sink->width), sink->file);
		sink_end_line(sink);
	}
	print_blank_lines(sink, screen->first_page_line + room - end);
	sink_print(sink, STYLE_DIM, "Lines %zu to %zu of %zu.  Arrows scroll, q goes back",
		   screen->first_page_line + 1, end, starts.count);
}

void screen_draw(struct screen *screen)
{
	SCOPED(memory_drop) char *text = NULL;
	size_t size;
	struct sink sink = { .file = memory_stream_open(&text, &size),
			     .is_terminal = true,
			     .color = true,
			     .width = display_size().columns };

	if (screen->page)
		print_page(&sink, screen);
	else
		print_table(&sink, screen);
	fclose(sink.file);
	display_show(text, screen->page || !screen->lines.count
				   ? SIZE_MAX
				   : LINES_ABOVE + screen->chosen - screen->first_shown);
}

/* Harm to a target is told at once. The other warnings wait until the screen is gone. */
static void mention_harm(struct screen *screen)
{
	const struct warnings *warnings = &screen->session->warnings;

	for (; screen->warnings_seen < warnings->list.count; screen->warnings_seen++) {
		const struct warning *warning = &warnings->list.items[screen->warnings_seen];

		if (warning_is(warning, WARNING_DISTURBED))
			screen->message = reconcat(screen->message, warning->message, NULL);
	}
}

void screen_refresh(struct screen *screen)
{
	mention_harm(screen);
	screen_list_lines(screen);
	screen_draw(screen);
}

void screen_release(struct screen *screen)
{
	map_free(&screen->toggled);
	vector_free(&screen->lines);
	free(screen->page);
	free(screen->message);
}
