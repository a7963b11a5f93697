/* A verdict as a sonde.why/1 document. */
#include "output/verdict/why.h"

#include "analysis/frame_json.h"
#include "base/duration.h"
#include "output/stacks/stacks.h"
#include "output/verdict/citations.h"
#include "output/verdict/crash.h"
#include "output/verdict/words.h"

/* Threads go under one key, and any other tasks under the other. */
static void add_ids(json_t *object, const char *threads_key, const char *tasks_key,
		    const struct node_list *nodes)
{
	if (!json_object_get(object, threads_key))
		json_object_set_new(object, threads_key, json_array());
	vector_each(node, nodes) {
		const char *key = (*node)->task->thread ? threads_key : tasks_key;

		if (!json_object_get(object, key))
			json_object_set_new(object, key, json_array());
		json_array_append_new(json_object_get(object, key),
				      json_integer((json_int_t)(*node)->task->id.number));
	}
}

static json_t *activities_json(const struct node_list *nodes)
{
	json_t *array = json_array();

	for (size_t i = 0; i < nodes->count; i++) {
		const struct motion *motion = &nodes->items[i]->motion;
		const struct own_frame *steady = &motion->steady;

		json_array_append_new(
			array, json_pack("{s:o, s:i, s:o, s:o}", "event_loop",
					 json_text(motion->kept_loop), "tid",
					 nodes->items[i]->task->carrier, "cpu_percent",
					 json_known(motion->cpu_percent), "steady_frame",
					 steady->frame ? frame_json(steady->frame, steady->location)
						       : json_null()));
	}
	return array;
}

static json_t *finding_json(const struct verdict *verdict, const struct finding *finding)
{
	SCOPED(memory_drop) char *summary = finding_summary(verdict, finding);
	json_t *object = json_pack("{s:s, s:o}", "kind", finding_names[finding->kind], "summary",
				   json_text(summary));

	if (finding->proof)
		json_object_set_new(object, "proof", json_string(proof_names[finding->proof]));
	if (finding->age_ns)
		json_object_set_new(object, "age_us",
				    json_integer((json_int_t)(finding->age_ns / NS_PER_US)));
	add_ids(object, "threads", "tasks", &finding->cycle);
	add_ids(object, "threads", "tasks", &finding->unwaked);
	if (finding->kind == FINDING_DEADLOCK) {
		add_ids(object, "queued", "queued_tasks", &finding->tasks);
		return object;
	}
	add_ids(object, "threads", "tasks", &finding->tasks);
	if (finding->kind == FINDING_LEAK) {
		json_object_set_new(object, "unreachable",
				    json_integer((json_int_t)finding->proved));
		return object;
	}
	if (finding_is_at_work(finding)) {
		json_object_set_new(object, "activity", activities_json(&finding->tasks));
		json_object_set_new(object, "throttled",
				    json_boolean(finding->tasks.items[0]->process->is_throttled));
		return object;
	}
	json_object_set_new(object, "owner_pid", json_known(finding->owner_pid));
	json_object_set_new(object, "owner_tid", json_known(finding->owner_tid));
	if (finding->end_is_owner && !finding->end->task->thread)
		json_object_set_new(object, "owner_task",
				    json_integer((json_int_t)finding->end->task->id.number));
	if (finding->cycle.count)
		add_ids(object, "cycle", "cycle_tasks", &finding->cycle);
	if (finding->listener)
		json_object_update_new(object,
				       json_pack("{s:o, s:I}", "listener",
						 json_text(finding->listener->name), "backlog",
						 (json_int_t)finding->listener->backlog));
	return object;
}

static json_t *blind_spots_json(const struct verdict *verdict)
{
	return json_warnings(&(struct warnings){
		.list = { verdict->blind_spots.items, verdict->blind_spots.count, 0 } });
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
	json_object_set_new(head, "blind_spots", blind_spots_json(verdict));
	if (verdict->kind == VERDICT_DEADLOCK)
		json_object_set_new(head, "proof",
				    json_string(proof_names[verdict->findings.items[0].proof]));
	json_open_array(sink, head, "threads");
	map_each(const struct scene_process *, process, &cited.processes) {
		if (*process != verdict->subject)
			fputc(',', sink->file);
		stacks_print_thread_entries(sink,
					    &(struct stacks_view){ .look = (*process)->look });
	}

	SCOPED(vector_drop) struct task_set tasks = { 0 };

	vector_each(task, &verdict->subject->look->tasks)
		vector_push(&tasks, task);
	stacks_print_task_arrays(sink, &(struct stacks_view){ .look = verdict->subject->look },
				 &tasks);
	json_close_array(sink, json_pack("{s:o}", "warnings", json_warnings(warnings)));
}
