/* The report as a sonde.report/1 document. */
#include "base/duration.h"
#include "output/report/report.h"
#include "profile/contention.h"
#include "profile/stalls.h"

#define STACKS_LISTED 100
#define STALLS_LISTED 100

static json_t *microseconds(uint64_t ns)
{
	return json_integer((json_int_t)((ns + NS_PER_US / 2) / NS_PER_US));
}

static json_t *microseconds_if(bool known, uint64_t ns)
{
	return known ? microseconds(ns) : json_null();
}

static json_t *count_json(uint64_t count)
{
	return json_integer((json_int_t)MIN(count, INT64_MAX));
}

static json_t *times_json(const struct view *view, const struct view_thread *row)
{
	const uint64_t *time = row->time;
	bool states = view->profile->facts.has_states;
	json_t *times =
		json_pack("{so so so so so}", "on_cpu_us",
			  microseconds_if(view->knows_times, time[ACTIVITY_ON_CPU]), "ready_us",
			  microseconds_if(states, time[ACTIVITY_READY]), "idle_us",
			  microseconds_if(states, time[ACTIVITY_IDLE] + time[ACTIVITY_ASLEEP]),
			  "blocked_us", microseconds_if(states, time[ACTIVITY_BLOCKED]),
			  "unclassified_us", microseconds_if(states, time[ACTIVITY_ASLEEP]));

	json_object_set_new(times, "off_cpu_us", microseconds_if(states, time_off_cpu(row)));
	if (view->event != NO_EVENT)
		json_object_set_new(times, "samples", count_json(row->samples));
	if (view->counts_events)
		json_object_set_new(times, "events", count_json(row->weight));
	return times;
}

static json_t *threads_json(const struct view *view)
{
	json_t *threads = json_array();

	vector_each(row, &view->threads) {
		json_t *thread = json_pack("{si si so}", "tid", row->thread->tid, "pid",
					   row->thread->pid, "name", json_text(row->thread->name));
		json_t *times = times_json(view, row);

		json_object_update(thread, times);
		json_decref(times);
		json_array_append_new(threads, thread);
	}
	return threads;
}

static json_t *function_json(const struct view *view, const struct ranked_function *row)
{
	const struct function *function = row->function;
	const struct module *module = function->in_several_modules ? NULL : function->site->module;
	json_t *entry =
		json_pack("{so so so so sb}", "function", json_text(function->name), "self_us",
			  microseconds_if(!view->counts_events, row->self.weight), "total_us",
			  microseconds_if(!view->counts_events, row->total.weight), "module",
			  json_text(module ? module_path(module) : NULL), "kernel",
			  function->site->is_kernel);

	if (view->event != NO_EVENT) {
		json_object_set_new(entry, "self_samples", count_json(row->self.samples));
		json_object_set_new(entry, "total_samples", count_json(row->total.samples));
	}
	if (view->counts_events) {
		json_object_set_new(entry, "self_events", count_json(row->self.weight));
		json_object_set_new(entry, "total_events", count_json(row->total.weight));
	}
	return entry;
}

static json_t *frames_json(const struct path *path)
{
	json_t *frames = json_array();

	for (; path; path = path->caller)
		json_array_append_new(frames, json_text(path->function->name));
	return frames;
}

static json_t *stack_json(const struct ranked_stack *stack)
{
	json_t *frames = frames_json(stack->path), *tids = json_array();

	for (size_t i = 0; i < stack->share_count; i++)
		if (i == 0 || stack->shares[i].cost->thread != stack->shares[i - 1].cost->thread)
			json_array_append_new(tids,
					      json_integer(stack->shares[i].cost->thread->tid));
	return json_pack("{so ss so so}", "us", microseconds(stack->weight), "state",
			 activity_names[stack->activity], "threads", tids, "frames", frames);
}

static json_t *stacks_json(const struct stack_ranking *ranking)
{
	json_t *stacks = json_array();

	for (size_t i = 0; i < MIN(ranking->count, STACKS_LISTED); i++)
		json_array_append_new(stacks, stack_json(&ranking->items[i]));
	return stacks;
}

static json_t *locks_json(struct view *view)
{
	SCOPED(contention_release) struct contention locks = contention_find(view);
	json_t *list = json_array();

	vector_each(lock, &locks) {
		const struct wait *wait = lock->wait;
		json_t *pids = json_array();

		vector_each(pid, &lock->holder_pids)
			json_array_append_new(pids, json_integer(*pid));
		json_array_append_new(
			list, json_pack("{ss si so so so so so so so so}", "kind",
					wait_kinds[wait->kind].name, "pid", lock->pid, "address",
					wait->address ? json_address(wait->address) : json_null(),
					"object", json_text(wait->object), "lost_us",
					microseconds(lock->lost), "waiter_count",
					count_json(lock->waiter_count), "holder_unknown_us",
					microseconds(lock->unexplained), "waiters",
					stacks_json(&lock->waiting), "holders",
					stacks_json(&lock->holding), "holder_pids", pids));
	}
	return list;
}

static json_t *doing_json(struct view *view, const struct cost *cost)
{
	const struct profile_thread *thread = cost->thread;

	return json_pack("{si si so ss so so}", "pid", thread->pid, "tid", thread->tid, "name",
			 json_text(thread->name), "state", activity_names[cost->activity], "frames",
			 frames_json(path_of(&view->paths, cost->stack)), "wait",
			 cost->wait ? wait_json(cost->wait) : json_null());
}

static json_t *stalls_json(struct view *view)
{
	SCOPED(vector_drop) struct stall_list stalls = stalls_find(view, STALLS_LISTED);
	json_t *list = json_array();

	vector_each(stall, &stalls) {
		json_t *entry = doing_json(view, stall->cost);

		json_object_set_new(entry, "start_us", microseconds(stall->start));
		json_object_set_new(entry, "duration_us", microseconds(stall->duration));
		json_object_set_new(entry, "event_loop", json_boolean(stall->is_of_loop));
		json_object_set_new(entry, "holder",
				    stall->holder ? doing_json(view, stall->holder) : json_null());
		json_array_append_new(list, entry);
	}
	return list;
}

static json_t *events_json(const struct profile *profile)
{
	json_t *events = json_array();

	vector_each(event, &profile->events)
		json_array_append_new(events,
				      json_pack("{so so so}", "name", json_text(event->name),
						"samples", count_json(event->total.samples),
						"count", count_json(event->total.period)));
	return events;
}

static json_t *head_json(const struct view *view)
{
	const struct profile *profile = view->profile;
	const struct profile_facts *facts = &profile->facts;
	const char *event =
		view->event == NO_EVENT ? NULL : profile->events.items[view->event].name;
	json_t *head = json_pack(
		"{ss ss so so ss so}", "format", "sonde.report/1", "view", view_names[view->kind],
		"duration_us", microseconds(profile_duration(profile)), "from_us",
		microseconds(profile->options.from), "source",
		facts->is_perf_data ? "perf.data" : "recording", "title", json_text(facts->title));

	if (facts->is_perf_data) {
		json_object_set_new(head, "event", json_text(event));
		json_object_set_new(head, "events", events_json(profile));
	} else {
		json_object_set_new(head, "backend", json_text(facts->backend));
		json_object_set_new(head, "rate",
				    facts->rate ? count_json(facts->rate) : json_null());
		json_object_set_new(head, "ticks", count_json(facts->ticks));
		json_object_set_new(head, "missed_ticks", count_json(facts->missed_ticks));
		json_object_set_new(head, "disturbed", count_json(facts->disturbed));
	}
	json_object_set_new(head, "lost_records", count_json(facts->lost_records));
	json_object_set_new(head, "total", times_json(view, &view->all));
	json_object_set_new(head, "threads", threads_json(view));
	return head;
}

void report_print_json(struct sink *sink, struct view *view)
{
	SCOPED(vector_drop) struct function_ranking ranking = rank_functions(view);
	json_t *document = head_json(view), *functions = json_array();

	vector_each(row, &ranking)
		json_array_append_new(functions, function_json(view, row));
	json_object_set_new(document, "functions", functions);
	json_object_set_new(document, "locks", locks_json(view));
	json_object_set_new(document, "stalls", stalls_json(view));
	json_object_set_new(document, "warnings", json_warnings(view->profile->warnings));
	json_print(sink, document);
}
