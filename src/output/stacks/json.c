/* The sonde.stacks/1 and sonde.threads/1 documents. */
#include "analysis/frame_json.h"
#include "runtimes/own_code.h"
#include "base/duration.h"
#include "output/stacks/stacks.h"

#include <inttypes.h>

static void set_if(json_t *object, const char *key, bool condition)
{
	if (condition)
		json_object_set_new(object, key, json_true());
}

static json_t *target_json(const struct target_info *info)
{
	json_t *target = json_pack("{s:s, s:o, s:o, s:s?}", "kind", target_kind_names[info->kind],
				   "pid", json_known(info->pid), "name",
				   json_text(info->name[0] ? info->name : NULL), "arch",
				   info->arch ? info->arch->name : NULL);

	if (info->command)
		json_object_set_new(target, "command", json_text(info->command));
	if (info->signal.number)
		json_object_set_new(target, "signal",
				    json_pack("{s:i, s:o}", "number", info->signal.number, "thread",
					      json_known(info->signal.tid)));
	return target;
}

static json_t *modules_json(const struct look *look)
{
	json_t *list = json_array();

	vector_each(loaded, &look->modules) {
		const struct build_id *id = module_build_id(loaded->module);
		json_t *entry = json_pack("{s:n, s:s?, s:o, s:s}", "path", "build_id",
					  id->size ? build_id_format(id).text : NULL, "base",
					  json_address(loaded->base), "status",
					  module_status_names[module_status(loaded->module)]);

		json_set_path(entry, "path", module_path(loaded->module));
		set_if(entry, "main", loaded->is_main);
		json_array_append_new(list, entry);
	}
	return list;
}

static json_t *kernel_frames_json(const char *lines)
{
	SCOPED(memory_drop) char *copy = lines ? xstrdup(lines) : NULL;
	json_t *list = json_array();

	for (char *rest = copy; rest;)
		json_array_append_new(list, json_text(strsep(&rest, "\n")));
	return list;
}

static json_t *thread_json(const struct task *task)
{
	const struct thread_snapshot *snapshot = task->thread;

	return json_pack("{s:i, s:o, s:o, s:s, s:I, s:b, s:o, s:o, s:s}", "tid", snapshot->tid,
			 "pid", json_known(task->id.pid), "name", json_text(task->name), "state",
			 task_state_names[task->state], "paused_us",
			 (json_int_t)howmany(snapshot->paused_ns, NS_PER_US), "disturbed",
			 snapshot->disturbed, "kernel_frames",
			 kernel_frames_json(snapshot->kernel_frames), "wait",
			 wait_json(&task->wait), "end", trace_end_names[task->trace->end]);
}

/* One entry for each link of the frame's chain, with commas between. The caller frees it. */
static char *render_frame(const struct stacks_view *view, const struct task *task, size_t index)
{
	const struct frame *frame = &task->trace->frames.items[index];
	const struct location *location = frame->location;
	json_t *entries = json_array();

	do {
		json_t *entry = frame_json(frame, location);
		const char *source =
			view->sources && location && location->file
				? source_line(view->sources, location->file, location->line)
				: NULL;

		if (source)
			json_object_set_new(entry, "source", json_text(source));
		if (view->extras)
			view->extras->json(view->extras->context, entry, task, index,
					   json_array_size(entries));
		json_array_append_new(entries, entry);
	} while (location && (location = location->caller));

	SCOPED(memory_drop) char *array = json_render(entries);

	return xstrndup(array + 1, strlen(array) - 2);
}

static void texts_drop(struct map *texts)
{
	map_each(char *, text, texts)
		free(*text);
	map_free(texts);
}

/* The members of head, and the task's frames. `rendered` has the text of those seen before. */
static void print_with_frames(struct sink *sink, const struct stacks_view *view, json_t *head,
			      const struct task *task, struct map *rendered)
{
	json_open_array(sink, head, "frames");
	for (size_t f = 0; f < task->trace->frames.count; f++) {
		struct frame_identity identity = frame_identity(&task->trace->frames.items[f]);
		char **text =
			map_obtain(rendered, &identity, sizeof(identity), sizeof(*text), NULL);

		if (view->extras)
			free(TAKE(*text));
		*text = *text ?: render_frame(view, task, f);
		if (f > 0)
			putc_unlocked(',', sink->file);
		fputs_unlocked(*text, sink->file);
	}
	fputs("]}", sink->file);
}

struct task_set stacks_view_tasks(const struct stacks_view *view)
{
	struct task_set tasks = { 0 };

	if (view->chosen)
		vector_each(task, view->chosen)
			vector_push(&tasks, *task);
	else
		vector_each(task, &view->look->tasks)
			vector_push(&tasks, task);
	return tasks;
}

void stacks_print_thread_entries(struct sink *sink, const struct stacks_view *view)
{
	SCOPED(texts_drop) struct map rendered = { 0 };
	SCOPED(vector_drop) struct task_set tasks = stacks_view_tasks(view);
	size_t count = 0;

	vector_each(task, &tasks) {
		if (!(*task)->thread)
			continue;
		fputs(count++ ? "," : "", sink->file);
		print_with_frames(sink, view, thread_json(*task), *task, &rendered);
	}
}

static void add_awaiter(struct map *awaiters, struct task_id awaited, const struct task *task)
{
	struct task_set *set = map_obtain(awaiters, &awaited, sizeof(awaited), sizeof(*set), NULL);

	vector_push(set, task);
}

/* A struct task_set by each id: the tasks, and not the threads, that wait for that one to end. */
static struct map find_awaiters(const struct look *look)
{
	struct map awaiters = { 0 };

	vector_each(task, &look->tasks) {
		const struct wakers *wakers = task->wait.wakers;

		if (task->thread || task->wait.kind != WAIT_JOIN)
			continue;
		if (!wakers)
			add_awaiter(&awaiters, task->wait.owner_task, task);
		for (size_t i = 0; wakers && i < wakers->count; i++)
			add_awaiter(&awaiters, wakers->ids[i], task);
	}
	return awaiters;
}

static void awaiters_drop(struct map *awaiters)
{
	map_each(struct task_set, set, awaiters)
		vector_free(set);
	map_free(awaiters);
}

/* By hand, and each distinct wait rendered once, since there may be a million. */
static void print_task_entry(struct sink *sink, const struct task *task, size_t stack,
			     struct map *waits, const struct task_set *awaiters)
{
	SCOPED(memory_drop) char *name = task->name ? json_render(json_text(task->name)) : NULL;
	char **wait = map_obtain(waits, &task->wait, sizeof(task->wait), sizeof(*wait), NULL);
	char tid[16] = "null";

	*wait = *wait ?: json_render(wait_json(&task->wait));
	if (task->carrier)
		snprintf(tid, sizeof(tid), "%d", task->carrier);
	fprintf(sink->file,
		"{\"id\":%" PRId64 ",\"pid\":%" PRId64
		",\"kind\":\"%s\",\"name\":%s,\"state\":\"%s\","
		"\"tid\":%s,\"stack\":%zu,\"wait\":%s",
		(int64_t)task->id.number, task->id.pid, task->id.kind->name, name ?: "null",
		task_state_names[task->state], tid, stack, *wait);
	for (size_t i = 0; awaiters && i < awaiters->count; i++)
		fprintf(sink->file, "%s%" PRId64, i ? "," : ",\"awaited_by\":[",
			(int64_t)awaiters->items[i]->id.number);
	fputs(awaiters ? "]}" : "}", sink->file);
}

static json_t *task_stack_json(const struct trace *trace)
{
	const struct frame *creator = &trace->created_by;

	return json_pack("{s:s, s:o}", "end", trace_end_names[trace->end], "created_by",
			 trace_has_creator(trace) ? frame_json(creator, creator->location)
						  : json_null());
}

void stacks_print_task_arrays(struct sink *sink, const struct stacks_view *view,
			      const struct task_set *tasks)
{
	SCOPED(texts_drop) struct map rendered = { 0 };
	SCOPED(texts_drop) struct map waits = { 0 };
	SCOPED(map_free) struct map numbers = { 0 };        /* size_t, by trace */
	SCOPED(vector_drop) struct task_set firsts = { 0 }; /* with each stack */
	SCOPED(awaiters_drop) struct map awaiters = find_awaiters(view->look);

	fputs("],\"tasks\":[", sink->file);
	vector_each(task, tasks) {
		bool added;

		if ((*task)->thread)
			continue;

		size_t *number = map_obtain_u64(&numbers, (uintptr_t)(*task)->trace,
						sizeof(*number), &added);

		fputs(firsts.count ? "," : "", sink->file);
		if (added) {
			*number = firsts.count;
			vector_push(&firsts, *task);
		}
		print_task_entry(sink, *task, *number, &waits,
				 map_find(&awaiters, &(*task)->id, sizeof(struct task_id)));
	}
	fputs("],\"task_stacks\":[", sink->file);
	vector_each(task, &firsts) {
		fputs(task > firsts.items ? "," : "", sink->file);
		print_with_frames(sink, view, task_stack_json((*task)->trace), *task, &rendered);
	}
}

json_t *stacks_head_json(const char *format, const struct look *look)
{
	json_t *head = json_pack("{s:s, s:o, s:o}", "format", format, "time",
				 look->time > 0 ? json_real(look->time) : json_null(), "target",
				 target_json(&look->info));

	set_if(head, "cut_short", look->cut_short);
	return head;
}

void stacks_print_json(struct sink *sink, const struct stacks_view *view,
		       const struct warnings *warnings)
{
	SCOPED(vector_drop) struct task_set tasks = stacks_view_tasks(view);
	json_t *head = stacks_head_json("sonde.stacks/1", view->look);

	json_object_set_new(head, "modules", modules_json(view->look));
	json_open_array(sink, head, "threads");
	stacks_print_thread_entries(sink, view);
	stacks_print_task_arrays(sink, view, &tasks);
	json_close_array(sink, json_pack("{s:o}", "warnings", json_warnings(warnings)));
}

void threads_print_json(struct sink *sink, const struct stacks_view *view,
			const struct warnings *warnings)
{
	json_open_array(sink, stacks_head_json("sonde.threads/1", view->look), "threads");
	for (size_t t = 0; t < view->look->threads.count; t++) {
		const struct task *task = &view->look->tasks.items[t];
		const struct location *top =
			own_code_top(view->look->main_module, task->trace).location;
		json_t *entry = thread_json(task);

		json_object_set_new(
			entry, "cpu_us",
			task->thread->cpu_known
				? json_integer((json_int_t)(task->thread->token.cpu_ns / NS_PER_US))
				: json_null());
		json_object_set_new(entry, "function", json_text(top ? top->function : NULL));

		SCOPED(memory_drop) char *text = json_render(entry);

		fprintf(sink->file, "%s%s", t ? "," : "", text);
	}
	json_close_array(sink, json_pack("{s:o}", "warnings", json_warnings(warnings)));
}
