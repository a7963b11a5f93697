/* Laying out a verdict: headlines, a row for each thread that matters, and their stacks. */
#include "output/verdict/why.h"

#include "analysis/frame_json.h"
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
};

/* The threads whose stacks bear a verdict out, and with them their processes. */
struct citations {
	struct map nodes, processes;
};

static bool same_row(const struct row *row, const struct node *node, struct own_frame place)
{
	const struct node *first = row->first;

	return first->process == node->process &&
	       waits_share_object(&first->task->wait, &node->task->wait) &&
	       !first->motion.is_busy && !node->motion.is_busy &&
	       (row->place.frame ? row->place.frame->pc : 0) ==
		       (place.frame ? place.frame->pc : 0) &&
	       row->place.location == place.location;
}

static void add_row(struct rows *rows, const struct node *node, bool may_merge)
{
	struct own_frame place = node_place(node);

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

	text_add(&text, "%d", row->first->task->carrier);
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
}

static void print_threads(struct sink *sink, const struct finding *finding)
{
	struct rows rows = { 0 };

	for (size_t i = 0; i < finding->cycle.count; i++)
		add_row(&rows, finding->cycle.items[i], false);
	if (finding->end_is_owner)
		add_row(&rows, finding->end, false);
	for (size_t i = 0; i < finding->tasks.count && finding->kind != FINDING_DEADLOCK; i++)
		add_row(&rows, finding->tasks.items[i], true);
	print_rows(sink, &rows);
}

static void print_finding(struct sink *sink, const struct verdict *verdict,
			  const struct finding *finding)
{
	SCOPED(memory_drop) char *summary = finding_summary(verdict, finding);
	const struct scene_process *owner = scene_process(verdict->scene, finding->owner_pid);

	sink_line(sink, finding->kind < FINDING_BLOCKED ? STYLE_ALARM : STYLE_WARNING, "%s",
		  summary);
	if (!finding_is_of_one_thread(finding))
		print_threads(sink, finding);
	if (owner && owner->refusal)
		sink_line(sink, STYLE_DIM, "  Process %d can't be shown: %s", owner->pid,
			  owner->refusal);
}

static void print_idle(struct sink *sink, const struct verdict *verdict)
{
	SCOPED(memory_drop) char *summary = verdict_summary(verdict);
	const struct scene_process *process = verdict->subject;
	struct rows rows = { 0 };

	sink_line(sink, STYLE_HEADING, "%s", summary);
	for (size_t i = 0; i < process->nodes.count; i++)
		if (!node_has_ended(&process->nodes.items[i]))
			add_row(&rows, &process->nodes.items[i], true);
	print_rows(sink, &rows);
}

static void cite_process(struct citations *cited, const struct scene_process *process)
{
	*(const struct scene_process **)map_obtain_u64(&cited->processes, (uintptr_t)process,
						       sizeof(process), NULL) = process;
}

static void cite(struct citations *cited, const struct node *node)
{
	map_obtain_u64(&cited->nodes, (uintptr_t)node, 1, NULL);
	cite_process(cited, node->process);
}

static void cite_finding(struct citations *cited, const struct verdict *verdict,
			 const struct finding *finding)
{
	const struct scene_process *owner = scene_process(verdict->scene, finding->owner_pid);

	for (size_t i = 0; i < finding->cycle.count; i++)
		cite(cited, finding->cycle.items[i]);
	for (size_t i = 0; i < finding->tasks.count; i++)
		cite(cited, finding->tasks.items[i]);
	if (finding->end_is_owner)
		cite(cited, finding->end);
	/* Any thread of a process that holds a file lock or a pipe may be the one to act. */
	for (size_t i = 0; owner && !finding->owner_tid && i < owner->nodes.count; i++)
		cite(cited, &owner->nodes.items[i]);
}

static struct citations gather_citations(const struct verdict *verdict, size_t findings)
{
	struct citations cited = { 0 };

	cite_process(&cited, verdict->subject);
	if (verdict->kind == VERDICT_CRASH)
		cite(&cited, scene_node(verdict->scene, verdict->crash->task->id));
	for (size_t i = 0; i < MIN(findings, verdict->findings.count); i++)
		cite_finding(&cited, verdict, &verdict->findings.items[i]);
	return cited;
}

static void release_citations(struct citations *cited)
{
	map_free(&cited->nodes);
	map_free(&cited->processes);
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
	sink_line(sink, STYLE_DIM, "%zu thread%s", process->nodes.count,
		  plural(process->nodes.count));
	stacks_print_tasks(sink, &view, &threads);
}

void verdict_print_text(struct sink *sink, const struct verdict *verdict)
{
	SCOPED(release_citations)
	struct citations cited = gather_citations(verdict, FINDINGS_SHOWN);
	size_t count = verdict->findings.count;

	if (verdict->kind == VERDICT_CRASH)
		crash_print_headline(sink, verdict->crash);
	if (verdict->kind == VERDICT_IDLE)
		print_idle(sink, verdict);
	for (size_t i = 0; i < MIN(count, FINDINGS_SHOWN); i++)
		print_finding(sink, verdict, &verdict->findings.items[i]);
	if (count > FINDINGS_SHOWN)
		sink_line(sink, STYLE_DIM, "And %zu more finding%s: --json lists them all.",
			  count - FINDINGS_SHOWN, plural(count - FINDINGS_SHOWN));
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

static json_t *append_ids(json_t *array, const struct node_list *nodes)
{
	for (size_t i = 0; i < nodes->count; i++)
		json_array_append_new(array, json_integer(nodes->items[i]->task->carrier));
	return array;
}

static json_t *activities_json(const struct node_list *nodes)
{
	json_t *array = json_array();

	for (size_t i = 0; i < nodes->count; i++) {
		const struct motion *motion = &nodes->items[i]->motion;
		const struct own_frame *steady = &motion->steady;

		json_array_append_new(
			array,
			json_pack("{s:i, s:o, s:o}", "tid", nodes->items[i]->task->carrier,
				  "cpu_percent", json_known(motion->cpu_percent), "steady_frame",
				  steady->frame ? frame_json(steady->frame, steady->location)
						: json_null()));
	}
	return array;
}

static json_t *finding_json(const struct verdict *verdict, const struct finding *finding)
{
	SCOPED(memory_drop) char *summary = finding_summary(verdict, finding);
	json_t *threads = append_ids(json_array(), &finding->cycle);
	json_t *object = json_pack("{s:s, s:o, s:o}", "kind", finding_names[finding->kind],
				   "summary", json_text(summary), "threads", threads);

	if (finding->kind == FINDING_DEADLOCK) {
		json_object_set_new(object, "queued", append_ids(json_array(), &finding->tasks));
		return object;
	}
	append_ids(threads, &finding->tasks);
	if (finding->kind == FINDING_BUSY) {
		json_object_set_new(object, "activity", activities_json(&finding->tasks));
		return object;
	}
	json_object_set_new(object, "owner_pid", json_known(finding->owner_pid));
	json_object_set_new(object, "owner_tid", json_known(finding->owner_tid));
	if (finding->cycle.count)
		json_object_set_new(object, "cycle", append_ids(json_array(), &finding->cycle));
	return object;
}

static json_t *findings_json(const struct verdict *verdict)
{
	json_t *array = json_array();

	for (size_t i = 0; i < verdict->findings.count; i++)
		json_array_append_new(array, finding_json(verdict, &verdict->findings.items[i]));
	if (verdict->crash)
		json_array_insert_new(array,
				      verdict->kind == VERDICT_CRASH ? 0 : verdict->findings.count,
				      crash_json(verdict->crash));
	return array;
}

void verdict_print_json(struct sink *sink, const struct verdict *verdict,
			const struct warnings *warnings)
{
	SCOPED(release_citations) struct citations cited = gather_citations(verdict, SIZE_MAX);
	SCOPED(memory_drop) char *summary = verdict_summary(verdict);
	json_t *head = stacks_head_json("sonde.why/1", verdict->subject->look);

	json_object_update_new(
		head, json_pack("{s:b, s:s, s:o, s:o}", "cut_short", verdict->scene->cut_short,
				"verdict", verdict_names[verdict->kind], "summary",
				json_text(summary), "findings", findings_json(verdict)));
	json_open_array(sink, head, "threads");
	map_each(const struct scene_process *, process, &cited.processes) {
		if (*process != verdict->subject)
			fputc(',', sink->file);
		stacks_print_thread_entries(sink,
					    &(struct stacks_view){ .look = (*process)->look });
	}
	json_close_array(sink, json_pack("{s:o}", "warnings", json_warnings(warnings)));
}
