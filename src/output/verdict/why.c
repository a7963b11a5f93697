/* A verdict as text: headlines, a row for each thread that matters, and their stacks. */
#include "output/verdict/why.h"

#include "analysis/folding.h"
#include "output/verdict/citations.h"
#include "base/duration.h"
#include "output/verdict/crash.h"
#include "output/stacks/stacks.h"
#include "output/own_frame.h"
#include "output/wait.h"
#include "output/verdict/words.h"

#define FINDINGS_SHOWN 10
#define ROWS_SHOWN 16
#define DOING_WIDTH_MAX 64

/* Threads that do the same thing in the same place. */
struct row {
	const struct node *first;
	size_t count;
	struct own_frame place;
	char *who, *doing;
};

struct rows {
	VECTOR(struct row) list;
	size_t left_out;
	struct map places; /* struct own_frame, by the trace that many tasks may share */
};

static bool same_row(const struct row *row, const struct node *node, struct own_frame place)
{
	const struct node *first = row->first;

	if (!node->task->thread)
		return first->task->trace == node->task->trace &&
		       first->task->wait.what == node->task->wait.what;
	return first->process == node->process &&
	       waits_share_object(&first->task->wait, &node->task->wait) &&
	       !first->motion.is_busy && !node->motion.is_busy &&
	       (row->place.frame ? row->place.frame->pc : 0) ==
		       (place.frame ? place.frame->pc : 0) &&
	       row->place.location == place.location;
}

static struct own_frame place_of(struct rows *rows, const struct node *node)
{
	bool added;
	struct own_frame *place =
		map_obtain_u64(&rows->places, (uintptr_t)node->task->trace, sizeof(*place), &added);

	if (added)
		*place = node_place(node);
	return *place;
}

static void add_row(struct rows *rows, const struct node *node, bool may_merge)
{
	struct own_frame place = place_of(rows, node);

	vector_each(row, &rows->list) {
		if (may_merge && row->count && same_row(row, node, place)) {
			row->count++;
			return;
		}
	}
	if (rows->list.count == ROWS_SHOWN)
		rows->left_out++;
	else
		vector_push(&rows->list,
			    (struct row){ .first = node, .count = may_merge, .place = place });
}

static char *name_threads(const struct row *row)
{
	const char *name = row->first->task->name;
	struct text text = { 0 };

	if (!row->first->task->thread)
		text_add(&text, "%s ", row->first->task->id.kind->noun);
	text_add(&text, "%ju", (uintmax_t)row->first->task->id.number);
	if (name)
		text_add(&text, " \"%s\"", name);
	if (row->count > 1)
		text_add(&text, " +%zu more", row->count - 1);
	return text_take(&text);
}

/* Leaves the rows empty. */
static void print_rows(struct sink *sink, struct rows *rows)
{
	size_t who_width = 0, doing_width = 0;

	vector_each(row, &rows->list) {
		row->who = name_threads(row);
		row->doing = node_describe(row->first);
		who_width = MAX(who_width, sink_text_width(row->who));
		doing_width = MAX(doing_width, MIN(sink_text_width(row->doing), DOING_WIDTH_MAX));
	}
	vector_each(row, &rows->list) {
		sink_print(sink, STYLE_PLAIN, "  %s", row->who);
		sink_pad(sink, who_width + 3);
		sink_print(sink, STYLE_PLAIN, "%s", row->doing);
		if (row->place.frame)
			sink_pad(sink, MAX(who_width + doing_width + 7, sink->column + 2));
		own_frame_print(sink, row->place);
		sink_end_line(sink);
		free(row->who);
		free(row->doing);
	}
	if (rows->left_out)
		sink_line(sink, STYLE_DIM, "  and %zu more", rows->left_out);
	vector_free(&rows->list);
	map_free(&rows->places);
}

/* The program's own tasks come first, and those that a runtime keeps for itself last. */
static void add_rows_by_interest(struct rows *rows, const struct node_list *nodes)
{
	SCOPED(memory_drop) uint8_t *ranks = xcalloc(nodes->count, sizeof(*ranks));

	for (size_t i = 0; i < nodes->count; i++) {
		const struct node *node = nodes->items[i];

		ranks[i] = place_of(rows, node).is_own ? 0 : task_keeper(node->task) ? 2 : 1;
	}
	for (uint8_t rank = 0; rank <= 2; rank++)
		for (size_t i = 0; i < nodes->count; i++)
			if (ranks[i] == rank)
				add_row(rows, nodes->items[i], true);
}

static void print_tasks(struct sink *sink, const struct verdict *verdict,
			const struct finding *finding)
{
	SCOPED(vector_drop) struct node_list children = { 0 };
	struct rows rows = { 0 };

	for (size_t i = 0; i < finding->cycle.count; i++)
		add_row(&rows, finding->cycle.items[i], false);
	if (finding->end_is_owner)
		add_row(&rows, finding->end, false);
	add_rows_by_interest(&rows, &finding->unwaked);
	if (finding->kind != FINDING_DEADLOCK && !finding_is_of_one_thread(finding))
		add_rows_by_interest(&rows, &finding->tasks);
	list_children(verdict, finding, &children);
	add_rows_by_interest(&rows, &children);
	print_rows(sink, &rows);
}

static void print_finding(struct sink *sink, const struct verdict *verdict,
			  const struct finding *finding)
{
	SCOPED(memory_drop) char *summary = finding_summary(verdict, finding);
	const struct scene_process *owner = scene_process(verdict->scene, finding->owner_pid);

	sink_line(sink, finding->kind < FINDING_BLOCKED ? STYLE_ALARM : STYLE_WARNING, "%s",
		  summary);
	print_tasks(sink, verdict, finding);
	if (finding->age_ns >= AGE_WORTH_TELLING_NS)
		sink_line(sink, STYLE_PLAIN, "  This has lasted at least %s.",
			  duration_format(finding->age_ns).text);
	if (owner && owner->refusal)
		sink_line(sink, STYLE_DIM, "  Process %d can't be shown: %s", owner->pid,
			  owner->refusal);
}

static void print_idle(struct sink *sink, const struct verdict *verdict)
{
	SCOPED(memory_drop) char *summary = verdict_summary(verdict);
	SCOPED(vector_drop) struct node_list living = { 0 };
	struct rows rows = { 0 };

	sink_line(sink, verdict->kind == VERDICT_IDLE ? STYLE_HEADING : STYLE_WARNING, "%s",
		  summary);
	vector_each(node, &verdict->subject->nodes)
		if (!node_has_ended(node))
			vector_push(&living, node);
	add_rows_by_interest(&rows, &living);
	print_rows(sink, &rows);
}

static void print_stacks(struct sink *sink, const struct scene_process *process,
			 const struct citations *cited)
{
	SCOPED(vector_drop) struct task_set threads = { 0 };
	struct stacks_view view = { .look = process->look };

	vector_each(node, &process->nodes)
		if (map_find_u64(&cited->nodes, (uintptr_t)node))
			vector_push(&threads, node->task);
	if (!threads.count)
		return;
	sink_end_line(sink);
	sink_print(sink, STYLE_DIM, "%s %d \"%s\": ",
		   process->look->info.kind == TARGET_CORE ? "Core of process" : "Process",
		   process->pid, process->name);
	if (threads.count < process->nodes.count)
		sink_print(sink, STYLE_DIM, "%zu of ", threads.count);
	sink_line(sink, STYLE_DIM, "%zu thread%s%s", process->nodes.count,
		  plural(process->nodes.count),
		  process->look->tasks.count > process->look->threads.count ? " and tasks" : "");
	stacks_print_tasks(sink, &view, &threads);
}

void verdict_print_text(struct sink *sink, const struct verdict *verdict)
{
	SCOPED(release_citations)
	struct citations cited = gather_citations(verdict, FINDINGS_SHOWN);
	const struct listener *backlog = listeners_find_backlog(&verdict->subject->listeners);
	size_t count = verdict->findings.count;

	if (verdict->kind == VERDICT_CRASH)
		crash_print_headline(sink, verdict->crash);
	if (verdict->kind >= VERDICT_UNKNOWN)
		print_idle(sink, verdict);
	for (size_t i = 0; i < MIN(count, FINDINGS_SHOWN); i++)
		print_finding(sink, verdict, &verdict->findings.items[i]);
	if (count > FINDINGS_SHOWN)
		sink_line(sink, STYLE_DIM, "And %zu more finding%s: --json lists them all.",
			  count - FINDINGS_SHOWN, plural(count - FINDINGS_SHOWN));
	if (backlog && count && !verdict->findings.items[0].listener)
		sink_line(sink, STYLE_PLAIN, "Meanwhile %u connection%s to be accepted on %s.",
			  backlog->backlog, backlog->backlog == 1 ? " waits" : "s wait",
			  backlog->name);
	if (verdict->may_hide_cycle)
		sink_line(sink, STYLE_DIM,
			  "These threads may be waiting for each other: without owners, no cycle "
			  "can be proved.");
	if (verdict->crash && verdict->kind != VERDICT_CRASH) {
		SCOPED(memory_drop) char *summary = crash_summary(verdict->crash);

		sink_line(sink, STYLE_DIM, "%s", summary);
	}
	map_each(const struct scene_process *, process, &cited.processes)
		print_stacks(sink, *process, &cited);
}
