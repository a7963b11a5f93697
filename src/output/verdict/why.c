/* Laying out a verdict: headlines, a row for each thread that matters, and their stacks. */
#include "output/verdict/why.h"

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
struct evidence {
	struct map nodes, processes;
};

static bool same_row(const struct row *row, const struct node *node, struct own_frame place)
{
	const struct node *first = row->first;

	return first->process == node->process && waits_share_object(first->wait, node->wait) &&
	       !first->activity.is_busy && !node->activity.is_busy &&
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
	const char *name = look_thread_name(row->first->thread);
	struct text text = { 0 };

	text_add(&text, "%d", node_tid(row->first));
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
	for (size_t i = 0; i < finding->threads.count && finding->kind != FINDING_DEADLOCK; i++)
		add_row(&rows, finding->threads.items[i], true);
	print_rows(sink, &rows);
}

static void print_finding(struct sink *sink, const struct verdict *verdict,
			  const struct finding *finding)
{
	SCOPED(memory_drop) char *summary = finding_summary(verdict, finding);
	const struct graph_process *owner = wait_graph_process(&verdict->graph, finding->owner_pid);

	sink_line(sink, finding->kind < FINDING_BLOCKED ? STYLE_ALARM : STYLE_WARNING, "%s",
		  summary);
	if (!finding_is_of_one_thread(finding))
		print_threads(sink, finding);
	if (owner && owner->refusal)
		sink_line(sink, STYLE_DIM, "  Process %d can't be shown: %s", owner->pid,
			  owner->refusal);
}

/* Whether threads lie still, with no timeout, on a lock that may close a cycle unseen. */
static bool may_hide_cycle(const struct verdict *verdict)
{
	size_t waits = 0;

	vector_each(finding, &verdict->findings)
		if (finding->end && !finding->is_moving && !finding->end->wait->timed &&
		    !finding->end->wait->stalled_loop && wait_owner_is_unknown(finding->end->wait))
			waits += 1 + finding->end_is_owner;
	return verdict->kind == VERDICT_BLOCKED && waits > 1;
}

static void print_idle(struct sink *sink, const struct verdict *verdict)
{
	SCOPED(memory_drop) char *summary = verdict_summary(verdict);
	const struct graph_process *process = verdict->graph.processes.items[0];
	struct rows rows = { 0 };

	sink_line(sink, STYLE_HEADING, "%s", summary);
	for (size_t i = 0; i < process->node_count; i++)
		if (!node_has_ended(&process->nodes[i]))
			add_row(&rows, &process->nodes[i], true);
	print_rows(sink, &rows);
}

static void cite(struct evidence *evidence, const struct node *node)
{
	map_obtain_u64(&evidence->nodes, (uintptr_t)node, 1, NULL);
	map_obtain_u64(&evidence->processes, (uintptr_t)node->process, 1, NULL);
}

static void cite_finding(struct evidence *evidence, const struct verdict *verdict,
			 const struct finding *finding)
{
	const struct graph_process *owner = wait_graph_process(&verdict->graph, finding->owner_pid);

	for (size_t i = 0; i < finding->cycle.count; i++)
		cite(evidence, finding->cycle.items[i]);
	for (size_t i = 0; i < finding->threads.count; i++)
		cite(evidence, finding->threads.items[i]);
	if (finding->end_is_owner)
		cite(evidence, finding->end);
	/* Any thread of a process that holds a file lock or a pipe may be the one to act. */
	for (size_t i = 0; owner && !finding->owner_tid && i < owner->node_count; i++)
		cite(evidence, &owner->nodes[i]);
}

static struct evidence gather_evidence(const struct verdict *verdict, size_t findings)
{
	const struct graph_process *first = verdict->graph.processes.items[0];
	struct evidence evidence = { 0 };

	map_obtain_u64(&evidence.processes, (uintptr_t)first, 1, NULL);
	if (verdict->kind == VERDICT_CRASH)
		cite(&evidence, &first->nodes[verdict->crash->thread - first->look->threads.items]);
	for (size_t i = 0; i < MIN(findings, verdict->findings.count); i++)
		cite_finding(&evidence, verdict, &verdict->findings.items[i]);
	return evidence;
}

static void release_evidence(struct evidence *evidence)
{
	map_free(&evidence->nodes);
	map_free(&evidence->processes);
}

static struct stacks_view view_of(const struct graph_process *process)
{
	return (struct stacks_view){ .look = process->look, .waits = process->waits };
}

static void print_stacks(struct sink *sink, const struct graph_process *process,
			 const struct evidence *evidence)
{
	SCOPED(vector_drop) VECTOR(size_t) threads = { 0 };
	struct stacks_view view = view_of(process);

	for (size_t i = 0; i < process->node_count; i++)
		if (map_find_u64(&evidence->nodes, (uintptr_t)&process->nodes[i]))
			vector_push(&threads, i);
	if (!threads.count)
		return;
	sink_end_line(sink);
	sink_print(sink, STYLE_DIM, "%s %d \"%s\": ",
		   process->look->info.kind == TARGET_CORE ? "Core of process" : "Process",
		   process->pid, process->name);
	if (threads.count < process->node_count)
		sink_print(sink, STYLE_DIM, "%zu of ", threads.count);
	sink_line(sink, STYLE_DIM, "%zu thread%s", process->node_count,
		  plural(process->node_count));
	stacks_print_threads(sink, &view, threads.items, threads.count);
}

void verdict_print_text(struct sink *sink, const struct verdict *verdict)
{
	SCOPED(release_evidence)
	struct evidence evidence = gather_evidence(verdict, FINDINGS_SHOWN);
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
	if (may_hide_cycle(verdict))
		sink_line(sink, STYLE_DIM,
			  "These threads may be waiting for each other: without owners, no cycle "
			  "can be proved.");
	if (verdict->crash && verdict->kind != VERDICT_CRASH) {
		SCOPED(memory_drop) char *summary = crash_summary(verdict->crash);

		sink_line(sink, STYLE_DIM, "%s", summary);
	}
	for (size_t i = 0; i < verdict->graph.processes.count; i++)
		if (map_find_u64(&evidence.processes, (uintptr_t)verdict->graph.processes.items[i]))
			print_stacks(sink, verdict->graph.processes.items[i], &evidence);
}

static json_t *append_ids(json_t *array, const struct node_list *nodes)
{
	for (size_t i = 0; i < nodes->count; i++)
		json_array_append_new(array, json_integer(node_tid(nodes->items[i])));
	return array;
}

static json_t *activities_json(const struct node_list *nodes)
{
	json_t *array = json_array();

	for (size_t i = 0; i < nodes->count; i++) {
		const struct activity *activity = &nodes->items[i]->activity;
		const struct own_frame *steady = &activity->steady;

		json_array_append_new(
			array,
			json_pack("{s:i, s:o, s:o}", "tid", node_tid(nodes->items[i]),
				  "cpu_percent", json_known(activity->cpu_percent), "steady_frame",
				  steady->frame ? stacks_frame_json(steady->frame, steady->location)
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
		json_object_set_new(object, "queued", append_ids(json_array(), &finding->threads));
		return object;
	}
	append_ids(threads, &finding->threads);
	if (finding->kind == FINDING_BUSY) {
		json_object_set_new(object, "activity", activities_json(&finding->threads));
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
	SCOPED(release_evidence) struct evidence evidence = gather_evidence(verdict, SIZE_MAX);
	SCOPED(memory_drop) char *summary = verdict_summary(verdict);
	const struct look *look = verdict->graph.processes.items[0]->look;

	json_open_array(sink,
			json_pack("{s:s, s:f, s:o, s:s, s:o, s:o}", "format", "sonde.why/1", "time",
				  look->time, "target", stacks_target_json(&look->info), "verdict",
				  verdict_names[verdict->kind], "summary", json_text(summary),
				  "findings", findings_json(verdict)),
			"threads");
	for (size_t i = 0; i < verdict->graph.processes.count; i++) {
		const struct graph_process *process = verdict->graph.processes.items[i];
		struct stacks_view view = view_of(process);

		if (!map_find_u64(&evidence.processes, (uintptr_t)process))
			continue;
		if (i)
			fputc(',', sink->file);
		stacks_print_thread_entries(sink, &view);
	}
	json_close_array(sink, json_pack("{s:o}", "warnings", json_warnings(warnings)));
}
