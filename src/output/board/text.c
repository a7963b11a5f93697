/* The table of `top` as lines of text. */
#include "output/board/table.h"

#include "base/utf8.h"
#include "output/command_line.h"
#include "output/own_frame.h"
#include "output/wait.h"

#include <time.h>

#define CPU_WIDTH 4
#define BAR_WIDTH 8
#define AGE_WIDTH 4
#define ID_WIDTH_MIN 6
#define NAME_WIDTH_MAX 64
#define FUNCTION_WIDTH_MAX 40
/* In less than this, a command line's start says more than its two ends. */
#define BOTH_ENDS_WIDTH_MIN 32
#define FLEXIBLE_WIDTH_MIN 24
#define PARTS_SHOWN 20

/* In the bar's order. */
static const struct {
	enum activity activity;
	char glyph;
	enum style style;
	const char *word;
} segments[SHARE_KINDS] = {
	{ ACTIVITY_ON_CPU, '#', STYLE_SOURCE, "on a CPU" },
	{ ACTIVITY_READY, '+', STYLE_FUNCTION, "ready" },
	{ ACTIVITY_BLOCKED, 'x', STYLE_WARNING, "blocked" },
	{ ACTIVITY_IDLE, '.', STYLE_DIM, "idle" },
};

static const enum style standing_styles[] = {
	[STANDING_DEADLOCKED] = STYLE_ALARM, [STANDING_BLOCKED] = STYLE_WARNING,
	[STANDING_STARVED] = STYLE_WARNING,  [STANDING_BUSY] = STYLE_PLAIN,
	[STANDING_PARENT] = STYLE_PLAIN,     [STANDING_IDLE] = STYLE_DIM,
};

static char *name_row(const struct table_row *row, size_t width)
{
	if (!row->id.kind)
		return command_line_shorten(row->name,
					    width < BOTH_ENDS_WIDTH_MIN ? SIZE_MAX : width);
	if (row->name)
		return concat("  ", row->name, NULL);
	return xasprintf("  %zu %s", row->count,
			 row->count == 1 ? row->id.kind->noun : row->id.kind->plural);
}

static char *name_function(const struct table_row *row)
{
	if (row->place.named_caller)
		return xasprintf("under %s", row->place.named_caller);
	return own_frame_short_name(row->place);
}

static const char *describe_no_wait(const struct table_row *row)
{
	return row->is_stopped                     ? "stopped"
	       : row->standing == STANDING_STARVED ? "ready, short of a CPU"
	       : row->standing == STANDING_BUSY    ? "running"
						   : "asleep";
}

/* The column's heading is WAIT, so "waits for" is left out. */
static char *name_wait(const struct table_row *row)
{
	static const char *const openings[] = { "waits for ", "waits in ", "waits ", "is " };

	if (row->is_stopped || row->wait.kind == WAIT_NONE)
		return xstrdup(describe_no_wait(row));

	SCOPED(memory_drop) char *action = wait_describe_action(&row->wait);

	for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
		if (strncmp(action, openings[i], strlen(openings[i])) == 0)
			return xstrdup(action + strlen(openings[i]));
	return TAKE(action);
}

/* A question mark stands for "probably". */
static char *name_holder(const struct wait *wait)
{
	uint64_t id = wait->owner_task.kind ? wait->owner_task.number
					    : (uint64_t)(wait->owner_tid ?: wait->owner_pid);

	if (wait->owner_fate != OWNER_PRESENT)
		return xstrdup("gone");
	return id ? xasprintf("%ju%s", (uintmax_t)id,
			      wait->evidence == EVIDENCE_INFERRED ? "?" : "")
		  : xstrdup("");
}

/* Rounded down, as an age is a lower bound. */
static char *name_age(uint64_t ns)
{
	static const struct {
		uint64_t seconds, limit;
		char unit;
	} units[] = {
		{ 1, 120, 's' }, { 60, 120, 'm' }, { 3600, 48, 'h' }, { 86400, UINT64_MAX, 'd' }
	};
	uint64_t seconds = ns / NS_PER_S;
	size_t i = 0;

	while (seconds / units[i].seconds >= units[i].limit)
		i++;
	return seconds ? xasprintf("%ju%c", (uintmax_t)(seconds / units[i].seconds), units[i].unit)
		       : xstrdup("");
}

/* As much as fits, with a mark where it is cut. */
static void print_cut(struct sink *sink, enum style style, const char *text, size_t width)
{
	size_t length = 0, used = 0;

	if (sink_text_width(text) <= width) {
		sink_print(sink, style, "%s", text);
		return;
	}
	for (;;) {
		uint32_t character;
		char one[5] = "";
		size_t size = MAX(utf8_decode(text + length, &character), 1);

		memcpy(one, text + length, size);
		used += sink_text_width(one);
		if (used >= width)
			break;
		length += size;
	}
	sink_print(sink, style, "%.*s~", (int)length, text);
}

static void print_cell(struct sink *sink, enum style style, const char *text, size_t width)
{
	size_t end = sink->column + width + 1;

	print_cut(sink, style, text, width);
	sink_pad(sink, end);
}

/* One busy thread among a thousand idle ones still gets a cell. */
static void print_bar(struct sink *sink, const struct shares *shares, uint64_t span_of_one)
{
	uint64_t total = shares_total(shares);
	size_t cells[SHARE_KINDS] = { 0 }, largest = 0, sum = 0;

	for (size_t i = 0; i < SHARE_KINDS && total; i++) {
		uint64_t ns = shares->ns[segments[i].activity];

		cells[i] = MAX((BAR_WIDTH * ns + total / 2) / total,
			       2 * ns * BAR_WIDTH >= span_of_one && ns);
		largest = ns > shares->ns[segments[largest].activity] ? i : largest;
		sum += cells[i];
	}
	if (total)
		cells[largest] = cells[largest] + BAR_WIDTH - sum;
	for (size_t i = 0; i < SHARE_KINDS; i++) {
		char run[BAR_WIDTH + 1] = "";

		memset(run, segments[i].glyph, MIN(cells[i], BAR_WIDTH));
		if (cells[i])
			sink_print(sink, segments[i].style, "%s", run);
	}
}

static void widen(struct table_columns *columns, const struct table_row *row, bool by_content)
{
	uint64_t id = row->id.kind ? row->id.number : (uint64_t)row->id.pid;

	/* Some tasks go by their addresses, which would leave no room for the rest. */
	if (row->name)
		columns->id = MAX(columns->id, (size_t)snprintf(NULL, 0, "%ju", (uintmax_t)id));
	if (!by_content)
		return;

	SCOPED(memory_drop) char *name = name_row(row, NAME_WIDTH_MAX);
	SCOPED(memory_drop) char *function = name_function(row);

	columns->name = MIN(MAX(columns->name, sink_text_width(name)), NAME_WIDTH_MAX);
	columns->function =
		MIN(MAX(columns->function, sink_text_width(function)), FUNCTION_WIDTH_MAX);
}

struct table_columns table_choose_columns(const struct table *table, size_t width)
{
	struct table_columns columns = { ID_WIDTH_MIN, strlen("COMMAND"), strlen("FUNCTION"),
					 SIZE_MAX, table->span_ns };

	vector_each(process, &table->processes) {
		widen(&columns, &process->row, !width);
		vector_each(part, &process->parts)
			widen(&columns, part, !width && part->standing < STANDING_IDLE);
	}
	if (!width)
		return columns;

	size_t fixed = 1 + 2 * columns.id + CPU_WIDTH + BAR_WIDTH + AGE_WIDTH + 7;
	size_t flexible = MAX(width, fixed + FLEXIBLE_WIDTH_MIN) - fixed;

	columns.name = MIN(flexible * 3 / 10, NAME_WIDTH_MAX);
	columns.function = MIN(flexible * 3 / 10, FUNCTION_WIDTH_MAX);
	columns.wait = flexible - columns.name - columns.function;
	return columns;
}

void table_print_summary(struct sink *sink, const struct table *table)
{
	static const char *const words[] = { "deadlocked", "blocked", "starved", "busy" };
	size_t count = table->processes.count;
	struct tm local;

	localtime_r(&(time_t){ (time_t)table->time }, &local);
	sink_print(sink, STYLE_HEADING, "%02d:%02d:%02d", local.tm_hour, local.tm_min,
		   local.tm_sec);
	sink_print(sink, STYLE_PLAIN, "  %zu process%s, %zu thread%s", count, plural_es(count),
		   table->threads, plural(table->threads));
	for (size_t i = 0, shown = 0; i < ARRAY_SIZE(words); i++) {
		if (!table->counts[i])
			continue;
		sink_print(sink, STYLE_PLAIN, shown++ ? ", " : ": ");
		sink_print(sink, standing_styles[i], "%zu %s", table->counts[i], words[i]);
	}
}

void table_print_header(struct sink *sink, struct table_columns columns)
{
	sink_line(sink, STYLE_HEADING, " %*s %-*s %*s %-*s %-*s %*s %*s %s", (int)columns.id, "PID",
		  (int)columns.name, "COMMAND", CPU_WIDTH, "CPU%", BAR_WIDTH, "TIME",
		  (int)columns.function, "FUNCTION", AGE_WIDTH, "AGE", (int)columns.id, "HOLDER",
		  "WAIT");
}

static void print_id(struct sink *sink, enum style style, const char *id, size_t width)
{
	sink_print(sink, style, "%*s ", (int)width, strlen(id) > width + 1 ? "..." : id);
}

void table_print_row(struct sink *sink, struct table_columns columns, const struct table_row *row,
		     char mark)
{
	enum style style = standing_styles[row->standing];
	SCOPED(memory_drop)
	char *id =
		xasprintf("%ju", row->id.kind ? (uintmax_t)row->id.number : (uintmax_t)row->id.pid);
	SCOPED(memory_drop) char *name = name_row(row, columns.name);
	SCOPED(memory_drop) char *function = name_function(row);
	SCOPED(memory_drop) char *age = name_age(row->wait.age_ns);
	SCOPED(memory_drop) char *holder = name_holder(&row->wait);
	SCOPED(memory_drop) char *wait = name_wait(row);

	sink_print(sink, STYLE_DIM, "%c", mark);
	print_id(sink, STYLE_PLAIN, row->count > 1 ? "" : id, columns.id);
	print_cell(sink, row->id.kind ? STYLE_PLAIN : STYLE_HEADING, name, columns.name);

	size_t function_column = sink->column + CPU_WIDTH + BAR_WIDTH + 2;

	if (row->name)
		sink_print(sink, row->cpu_percent ? STYLE_PLAIN : STYLE_DIM, "%*u ", CPU_WIDTH,
			   row->cpu_percent);
	else
		sink_print(sink, STYLE_PLAIN, "%*s ", CPU_WIDTH, "");
	if (row->standing == STANDING_DEADLOCKED)
		sink_print(sink, STYLE_ALARM, "DEADLOCK");
	else
		print_bar(sink, &row->shares, columns.span_ns);
	sink_pad(sink, function_column);
	print_cell(sink, STYLE_FUNCTION, function, columns.function);
	sink_print(sink, style, "%*s ", AGE_WIDTH, age);
	print_id(sink, style, holder, columns.id);
	print_cut(sink, style, wait, columns.wait);
	sink_end_line(sink);
}

void table_print_details(struct sink *sink, const struct table_row *row)
{
	SCOPED(memory_drop) char *name = name_row(row, sink->width);
	SCOPED(memory_drop) char *wait = wait_describe_with_age(&row->wait);
	uint64_t total = shares_total(&row->shares);

	sink_print(sink, STYLE_HEADING, "%s", name + (row->id.kind ? strlen("  ") : 0));
	for (size_t i = 0; i < SHARE_KINDS && total; i++) {
		unsigned percent =
			(unsigned)((100 * row->shares.ns[segments[i].activity] + total / 2) /
				   total);

		if (percent)
			sink_print(sink, segments[i].style, "  %c %u%% %s", segments[i].glyph,
				   percent, segments[i].word);
	}
	sink_end_line(sink);
	sink_print(sink, standing_styles[row->standing], "%s  ",
		   wait && !row->is_stopped ? wait : describe_no_wait(row));
	own_frame_print(sink, row->place);
	sink_end_line(sink);
}

void table_print_text(struct sink *sink, const struct table *table, size_t width)
{
	struct table_columns columns = table_choose_columns(table, width);

	table_print_summary(sink, table);
	sink_end_line(sink);
	table_print_header(sink, columns);
	vector_each(process, &table->processes) {
		size_t count = 0;

		table_print_row(sink, columns, &process->row, ' ');
		vector_each(part, &process->parts)
			if (table_process_opens(process) && part->standing < STANDING_IDLE &&
			    ++count <= PARTS_SHOWN)
				table_print_row(sink, columns, part, ' ');
		if (count > PARTS_SHOWN)
			sink_line(sink, STYLE_DIM, "%*s and %zu more", (int)columns.id + 3, "",
				  count - PARTS_SHOWN);
	}
}
