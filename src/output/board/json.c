/* The table of `top` as sonde.top/1 documents. */
#include "output/board/table.h"

#include "output/own_frame.h"

static json_t *microseconds(uint64_t ns)
{
	return json_integer((json_int_t)(ns / NS_PER_US));
}

static json_t *row_json(json_t *object, const struct table_row *row)
{
	SCOPED(memory_drop) char *function = row->place.frame ? own_frame_name(row->place) : NULL;
	const uint64_t *ns = row->shares.ns;

	json_object_update_new(
		object, json_pack("{s:s, s:o, s:o}", "standing", standing_names[row->standing],
				  "function", json_text(function), "wait", wait_json(&row->wait)));
	if (row->name)
		json_object_update_new(object,
				       json_pack("{s:o, s:o, s:o, s:o}", "cpu_us",
						 microseconds(ns[ACTIVITY_ON_CPU]), "ready_us",
						 microseconds(ns[ACTIVITY_READY]), "blocked_us",
						 microseconds(ns[ACTIVITY_BLOCKED]), "idle_us",
						 microseconds(ns[ACTIVITY_IDLE])));
	return object;
}

static json_t *process_json(const struct table *table, const struct table_process *process)
{
	json_t *threads = json_array(), *groups = json_array();
	json_t *document = json_pack(
		"{s:s, s:f, s:o, s:{s:s, s:I, s:o, s:o}}", "format", "sonde.top/1", "time",
		table->time, "duration_us", microseconds(table->span_ns), "target", "kind",
		target_kind_names[TARGET_PROCESS], "pid", (json_int_t)process->row.id.pid, "name",
		json_text(process->name), "command", json_text(process->row.name));

	vector_each(part, &process->parts) {
		json_int_t id = (json_int_t)part->id.number;

		if (part->name)
			json_array_append_new(threads,
					      row_json(json_pack("{s:I, s:o}", "tid", id, "name",
								 json_text(part->name)),
						       part));
		else
			json_array_append_new(groups,
					      row_json(json_pack("{s:I, s:s, s:I}", "id", id,
								 "kind", part->id.kind->name,
								 "count", (json_int_t)part->count),
						       part));
	}
	row_json(document, &process->row);
	json_object_set_new(document, "threads", threads);
	json_object_set_new(document, "task_groups", groups);
	return document;
}

void table_print_json(struct sink *sink, const struct table *table, const struct warnings *warnings)
{
	vector_each(process, &table->processes) {
		json_t *document = process_json(table, process);

		json_object_set_new(document, "warnings", json_warnings(warnings));
		json_print(sink, document);
	}
}
