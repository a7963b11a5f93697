/* `top`: samples the processes, and shows at each refresh where their time goes. */
#include "base/file.h"
#include "cli/many/roster.h"
#include "cli/top/display.h"
#include "cli/top/examiner.h"
#include "cli/top/screen.h"
#include "cli/watchdog.h"
#include "output/board/table.h"

#include <fcntl.h>
#include <malloc.h>

/* Keys are read between ticks. The scheduler's counters make the shares exact at any rate. */
#define RATE_HZ 20
#define FIRST_SCREEN_NS (300 * NS_PER_MS)

/*
 * Names, sockets and programs pile up for as long as the module store lasts. So all is begun afresh
 * once the memory has grown by half and by this much, since it was measured at that refresh.
 */
#define GROWTH_ALLOWED (4U << 20)
#define SETTLED_REFRESH 3

struct top {
	struct session *session;
	struct sampler_options options;
	struct look_options look;
	uint64_t interval_ns, refreshes_left, due;
	bool as_json, has_screen, has_printed, is_over;
	struct screen screen; /* its order serves without one too */
	struct tid_list pids; /* those that the last sampler followed */
};

/* What lasts until memory has grown. */
struct round {
	struct sampler *sampler;
	struct board board;
	struct examiner examiner;
	struct table table;
	unsigned refreshes;
	uint64_t settled_bytes;
};

static void round_release(struct round *round)
{
	sampler_free(round->sampler);
	table_release(&round->table);
	board_release(&round->board);
}

static uint64_t private_bytes(void)
{
	char text[128] = "", *rest;

	file_read_short(AT_FDCWD, "/proc/self/statm", text, sizeof(text));

	uint64_t resident = strtoull(strchrnul(text, ' '), &rest, 10);

	return (resident - MIN(strtoull(rest, NULL, 10), resident)) * (uint64_t)getpagesize();
}

static bool has_outgrown(struct round *round)
{
	uint64_t bytes = private_bytes();

	if (round->refreshes <= SETTLED_REFRESH)
		round->settled_bytes = bytes;
	return bytes > round->settled_bytes + round->settled_bytes / 2 + GROWTH_ALLOWED;
}

static void print_table(struct top *top, struct table *table)
{
	struct session *session = top->session;
	struct sink *out = &session->out;

	table_sort(table, top->screen.order);
	if (top->as_json) {
		table_print_json(out, table, &session->warnings);
	} else {
		if (top->has_printed)
			sink_end_line(out);
		table_print_text(out, table, out->is_terminal ? out->width : 0);
	}
	top->has_printed = true;
	top->is_over |= fflush(out->file) != 0 || ferror(out->file);
	session_show_warnings(session);
}

static void refresh(struct top *top, struct round *round)
{
	examiner_run(&round->examiner, &round->board);
	if (interrupted)
		return;
	table_release(&round->table);
	round->table = table_make(&round->board);
	round->refreshes++;
	if (top->has_screen)
		screen_refresh(&top->screen);
	else
		print_table(top, &round->table);
	top->is_over |= --top->refreshes_left == 0;
	top->due = clock_next_beat(top->due, top->interval_ns);
}

static struct error *begin_round(struct top *top, struct round *round, bool is_first)
{
	struct session *session = top->session;
	struct target_context context = session_target_context(session);
	struct error *err = sampler_new(&top->options, &context, &round->sampler);

	if (!err && is_first)
		err = roster_open(session, session->roster, round->sampler);
	if (err)
		return err;
	watchdog_guard_one_of_many(0, DEADLINE_NEVER);
	vector_each(pid, &top->pids)
		error_free(sampler_open(round->sampler, *pid));
	round->board = board_make(top->look.symbols, top->interval_ns);
	round->examiner = (struct examiner){ .session = session, .options = top->look };
	/* Without perf, a verdict would stop each running thread several times. */
	if (sampler_progress(round->sampler).backend != BACKEND_PERF || top->look.stop == STOP_ALL)
		round->examiner.options.stop = STOP_NEVER;
	sampler_start(round->sampler, &round->board.sink);
	top->screen.table = &round->table;
	top->screen.refused = session->roster->refused;
	return NULL;
}

/* A terminal that can't show a screen gets the plain text. */
static void open_screen(struct top *top)
{
	SCOPED(error_drop) struct error *err = display_open(top->session->out.color);

	top->has_screen = !err;
	if (err) {
		SCOPED(memory_drop)
		char *words = concat(err->message, "; going on as with --batch", NULL);

		session_print_warning(top->session, words);
	}
}

static void take_ticks(struct top *top, struct round *round)
{
	top->due = clock_now() +
		   (top->has_screen ? MIN(top->interval_ns, FIRST_SCREEN_NS) : top->interval_ns);
	while (!top->is_over) {
		watchdog_guard_one_of_many(0, DEADLINE_NEVER);
		roster_open_newcomers(top->session->roster, round->sampler);
		top->is_over =
			!sampler_step(round->sampler) || deadline_passed(top->session->deadline);
		if (top->has_screen && round->refreshes)
			screen_take_keys(&top->screen);
		top->is_over |= top->screen.is_over;
		/* The first tick covers no time, however long it has taken. */
		if (top->is_over || top->screen.is_paused || clock_now() < top->due ||
		    round->board.now == round->board.start)
			continue;
		refresh(top, round);
		if (has_outgrown(round))
			break;
	}
}

static struct error *run_round(struct top *top, bool is_first, bool wants_screen)
{
	SCOPED(round_release) struct round round = { 0 };
	struct warnings *warnings = &top->session->warnings;
	struct error *err = begin_round(top, &round, is_first);

	if (err)
		return err;
	if (is_first && wants_screen)
		open_screen(top);
	take_ticks(top, &round);
	sampler_list_processes(round.sampler, &top->pids);

	/* What the sampler has to say at its end is about recordings. */
	size_t told = warnings->list.count;

	error_free(sampler_stop(round.sampler));
	warnings->list.count = told;
	return NULL;
}

static struct error *read_options(struct top *top, const struct arguments *args)
{
	struct roster *roster = top->session->roster;

	top->look = session_look_options(top->session, args);
	top->look.leave_peers = true;
	top->look.ages = AGES_ALL;
	top->look.deadline = DEADLINE_NEVER;
	/* A whole machine's debug information would take long to load. */
	if (roster->search.all)
		top->look.symbols = arguments_choice(args, "symbols", SYMBOLS_BASIC);
	top->options = (struct sampler_options){
		.rate_hz = RATE_HZ,
		.duration = UINT64_MAX,
		.backend = arguments_choice(args, "backend", BACKEND_AUTO),
		.symbols = top->look.symbols,
		.stop = top->look.stop,
		.unwind = top->look.unwind,
		.children = arguments_has(args, "children") && !roster->search.all,
		.outlasts = !process_search_is_empty(&roster->search),
	};
	top->interval_ns = arguments_duration(args, "every", NS_PER_S);
	top->refreshes_left = arguments_count(args, "count", UINT64_MAX);
	top->as_json = arguments_has(args, "json");
	top->screen = (struct screen){ .session = top->session,
				       .stop = top->look.stop,
				       .order = arguments_choice(args, "sort", ORDER_TROUBLE) };
	if (top->interval_ns == 0 || top->refreshes_left == 0)
		return error_new(ERROR_USAGE, "--every and --count must be above 0");
	return NULL;
}

static struct error *run_top(struct session *session, const struct arguments *args)
{
	struct top top = { .session = session };
	struct error *err = read_options(&top, args);
	bool wants_screen = session->out.is_terminal && isatty(STDIN_FILENO) && !top.as_json &&
			    !arguments_has(args, "batch");

	for (bool is_first = true; !err && !top.is_over; is_first = false) {
		if (!is_first) {
			session_renew_modules(session);
			malloc_trim(0);
		}
		err = run_round(&top, is_first, wants_screen);
	}
	watchdog_set(DEADLINE_NEVER);
	if (top.has_screen)
		display_close();
	/* Ctrl-C is an ordinary way to end. */
	interrupted = 0;
	if (deadline_passed(session->deadline))
		session_raise_status(session, EXIT_CUT_SHORT);
	if (!err && !top.pids.count && !top.options.outlasts)
		sink_line(&session->err, STYLE_DIM, "sonde: no process is left to show");
	screen_release(&top.screen);
	vector_free(&top.pids);
	return err;
}

static const struct flag flags[] = {
	{ "every", 0, FLAG_DURATION, "DURATION", "refresh at this interval (1s)", NULL },
	{ "count", 0, FLAG_COUNT, "N", "stop after N refreshes", NULL },
	{ .name = "batch", .help = "print plain text, as when not on a terminal" },
	{ "sort", 0, FLAG_CHOICE, "ORDER", "trouble (the default), cpu, age, pid or name",
	  table_order_names },
	{ "backend", 0, FLAG_CHOICE, "BACKEND",
	  "perf never stops a running thread; poll needs only ptrace", backend_names },
	{ 0 },
};

const struct command top_command = {
	.name = "top",
	.summary = "show live where each process's and thread's time goes, and what is stuck",
	.details =
		"With no target it shows every process, as with --all. Stuck processes come first. "
		"On the screen, ? lists the keys. Here --timeout has no default.",
	.target = TAKES_PROCESSES,
	.defaults_to_all = true,
	.shared = SHARED_ALL,
	.flags = flags,
	.run = run_top,
};
