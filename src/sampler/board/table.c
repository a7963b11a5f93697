/* Summing up each thread and process of the board, and ordering them. */
#include "sampler/board/table.h"

#define BUSY_PERCENT 5
/* A thread is starved if it waits for a CPU so many times as long as it has one. */
#define STARVED_RATIO 3

const char *const standing_names[] = { "deadlock", "blocked", "starved", "busy",
				       "parent",   "idle",    NULL };
const char *const table_order_names[] = { "trouble", "cpu", "age", "pid", "name", NULL };

static unsigned cpu_percent(const struct shares *shares, uint64_t span_ns)
{
	return span_ns ? (unsigned)((100 * shares->ns[ACTIVITY_ON_CPU] + span_ns / 2) / span_ns)
		       : 0;
}

static enum standing standing_of_wait(const struct wait *wait)
{
	if (!wait_holds_work_up(wait))
		return STANDING_IDLE;
	return wait_is_supervising(wait) ? STANDING_PARENT : STANDING_BLOCKED;
}

static void take_note(struct table_row *row, const struct note *note)
{
	row->wait = note->wait;
	row->is_stopped = note->is_stopped;
	row->standing = note->is_deadlocked ? STANDING_DEADLOCKED
			: note->is_stopped  ? STANDING_BLOCKED
					    : standing_of_wait(&note->wait);
}

/* A row shows the thread's present sleep if that has lasted, and else what it mostly does. */
static void tell_doing(const struct board *board, const struct board_thread *thread,
		       struct table_row *row)
{
	const struct note *note = board_note(board, thread);
	const uint64_t *ns = row->shares.ns;
	uint64_t total = shares_total(&row->shares);
	bool is_asleep = state_is_asleep(thread->state);
	bool is_lasting = is_asleep && thread->since + LASTING_NS <= board->now;
	bool has_run_long = !is_asleep && thread->since + LASTING_NS <= board->now;

	if (!note && !is_lasting &&
	    (has_run_long || !thread->sleep.wait ||
	     2 * (ns[ACTIVITY_ON_CPU] + ns[ACTIVITY_READY]) >= total)) {
		row->place = board_place(board, thread->working_place);
		row->standing = ns[ACTIVITY_READY] > STARVED_RATIO * ns[ACTIVITY_ON_CPU]
					? STANDING_STARVED
					: STANDING_BUSY;
		return;
	}
	row->place = board_place(board, thread->sleep.stack);
	row->wait = board_wait(board, thread->sleep.wait);
	row->standing = standing_of_wait(&row->wait);
	if (note)
		take_note(row, note);
	else if (!is_lasting && 2 * ns[ACTIVITY_BLOCKED] < total)
		row->standing = STANDING_IDLE;
	if (note || is_lasting)
		row->wait.age_ns = MAX(note ? clock_now() - note->began : 0,
				       is_lasting ? board->now - thread->since : 0);
	if (row->cpu_percent >= BUSY_PERCENT && !is_lasting)
		row->standing = MIN(row->standing, STANDING_BUSY);
}

static struct table_row thread_row(const struct board *board, pid_t pid,
				   const struct board_thread *thread, uint64_t span_ns)
{
	uint64_t from = MAX(thread->since, history_start(board->period_ns, board->now));
	struct table_row row = {
		.id = thread_id(pid, thread->tid),
		.name = xstrdup(thread->name),
		.shares = history_sum(&thread->history, board->period_ns, board->now),
	};

	row.shares.ns[board_activity(board, thread)] += MAX(board->now, from) - from;
	row.cpu_percent = MIN(cpu_percent(&row.shares, span_ns), 100);
	tell_doing(board, thread, &row);
	return row;
}

static struct table_row tasks_row(const struct board *board, const struct board_tasks *tasks)
{
	struct table_row row = { .id = tasks->first,
				 .count = tasks->count,
				 .place = board_place(board, tasks->place) };

	take_note(&row, &tasks->note);
	if (tasks->is_running)
		row.standing = STANDING_BUSY;
	return row;
}

static bool is_held_up(const struct table_row *row)
{
	return row->standing <= STANDING_BLOCKED;
}

static int compare_rows(const void *left, const void *right, void *order)
{
	const struct table_row *a = left, *b = right;
	int by_cpu = COMPARE(b->cpu_percent, a->cpu_percent);
	int by_age = COMPARE(b->wait.age_ns, a->wait.age_ns), first = 0;

	switch (*(const enum table_order *)order) {
	case ORDER_TROUBLE:
		first = COMPARE(a->standing, b->standing) ?: is_held_up(a) ? by_age : by_cpu;
		break;
	case ORDER_CPU:
		first = by_cpu;
		break;
	case ORDER_AGE:
		first = by_age;
		break;
	case ORDER_NAME:
		first = strcmp(a->name ?: "", b->name ?: "");
		break;
	case ORDER_PID:
		break;
	}
	return first ?: COMPARE(a->id.pid, b->id.pid) ?: COMPARE(a->count, b->count)
				    ?: COMPARE(a->id.number, b->id.number);
}

static int compare_processes(const void *left, const void *right, void *order)
{
	const struct table_process *a = left, *b = right;

	if (*(const enum table_order *)order == ORDER_NAME)
		return strcmp(a->name, b->name) ?: COMPARE(a->row.id.pid, b->row.id.pid);
	return compare_rows(&a->row, &b->row, order);
}

/* Among equals, one that is in the program's own code says most. */
static bool says_more(const struct table_row *a, const struct table_row *b)
{
	if (a->standing == b->standing && a->standing != STANDING_BUSY &&
	    a->place.is_own != b->place.is_own)
		return a->place.is_own;
	return compare_rows(a, b, &(enum table_order){ ORDER_TROUBLE }) < 0;
}

static void add_process(struct table *table, const struct board *board,
			const struct board_process *process)
{
	struct table_process made = { 0 };
	struct shares shares = history_sum(&process->departed, board->period_ns, board->now);

	map_each(const struct board_thread, thread, &process->threads)
		if (thread->since)
			vector_push(&made.parts,
				    thread_row(board, process->pid, thread, table->span_ns));
	if (!made.parts.count)
		return;
	table->threads += made.parts.count;
	vector_each(tasks, &process->tasks)
		vector_push(&made.parts, tasks_row(board, tasks));

	const struct table_row *lead = made.parts.items;

	vector_each(part, &made.parts) {
		shares_add(&shares, &part->shares);
		lead = says_more(part, lead) ? part : lead;
	}
	made.row = *lead;
	made.row.id = process_id(process->pid);
	made.row.count = 0;
	made.row.name = xstrdup(process->command ?: process->name);
	made.row.shares = shares;
	made.row.cpu_percent = cpu_percent(&shares, table->span_ns);
	if (made.row.cpu_percent >= BUSY_PERCENT)
		made.row.standing = MIN(made.row.standing, STANDING_BUSY);
	memcpy(made.name, process->name, sizeof(made.name));
	table->counts[made.row.standing]++;
	vector_push(&table->processes, made);
}

struct table table_make(struct board *board)
{
	struct table table = {
		.time = clock_wall_seconds(),
		.span_ns =
			board->now - MAX(board->start, history_start(board->period_ns, board->now)),
	};

	map_each(struct board_process, process, &board->processes) {
		if (process->may_have_new_title) {
			free(process->command);
			process->command = process_read_command(process->pid);
			process->may_have_new_title = false;
		}
		add_process(&table, board, process);
	}
	return table;
}

void table_sort(struct table *table, enum table_order order)
{
	if (!table->processes.count)
		return;
	qsort_r(table->processes.items, table->processes.count, sizeof(struct table_process),
		compare_processes, &order);
	vector_each(process, &table->processes)
		qsort_r(process->parts.items, process->parts.count, sizeof(struct table_row),
			compare_rows, &order);
}

void table_release(struct table *table)
{
	vector_each(process, &table->processes) {
		vector_each(part, &process->parts)
			free(part->name);
		vector_free(&process->parts);
		free(process->row.name);
	}
	vector_free(&table->processes);
}
