/* From a sonde.stacks/1 document to a look. Fields and values of later releases are passed over. */
#include "output/stacks/read.h"

#include "base/duration.h"
#include "base/json.h"
#include "base/names.h"
#include "analysis/frame_json.h"
#include "output/text.h"
#include "runtimes/runtime.h"
#include "symbols/names/listing.h"

#include <errno.h>

#define FORMAT "sonde.stacks/1"
#define MODULES_MAX 65536

struct reader {
	const struct stacks_reading *reading;
	struct location_pool *locations;
	struct look *look;
	struct map by_path;                  /* struct same_path */
	VECTOR(const struct trace *) stacks; /* of the tasks */
};

/* The modules of one path: more than one if a file was replaced and loaded again. */
struct same_path {
	VECTOR(struct look_module) modules;
};

static void reader_drop(struct reader *reader)
{
	map_each(struct same_path, same, &reader->by_path)
		vector_free(&same->modules);
	map_free(&reader->by_path);
	vector_free(&reader->stacks);
}

static int get_choice(const json_t *object, const char *key, const char *const *names,
		      int otherwise)
{
	int choice = names_find(names, member_text(object, key));

	return choice < 0 ? otherwise : choice;
}

static bool get_address(const json_t *object, const char *key, uint64_t *out)
{
	const char *text = member_text(object, key);
	char *end;

	if (!text)
		return false;
	errno = 0;
	*out = strtoull(text, &end, 16);
	return end > text && !*end && !errno;
}

/* A task's id may be an address, which is more than member_integer takes. */
static uint64_t get_id(const json_t *object, const char *key)
{
	return (uint64_t)(json_integer_value(json_object_get(object, key))
				  ?: member_integer(object, key));
}

static void get_name(const json_t *object, char name[THREAD_NAME_SIZE])
{
	snprintf(name, THREAD_NAME_SIZE, "%s", member_text(object, "name") ?: "");
}

static void read_target(const json_t *target, struct target_info *info)
{
	const char *machine = member_text(target, "arch");
	const json_t *signal = json_object_get(target, "signal");

	info->kind = get_choice(target, "kind", target_kind_names, TARGET_PROCESS);
	info->pid = (pid_t)member_integer(target, "pid");
	get_name(target, info->name);
	info->signal.number = (int)member_integer(signal, "number");
	info->signal.tid = (pid_t)member_integer(signal, "thread");
	info->arch = machine ? arch_named(machine) : NULL;
}

static struct error *read_module(struct reader *reader, const json_t *object)
{
	const char *id = member_text(object, "build_id");
	struct module_origin origin = {
		.path = member_path(object, "path", &reader->locations->strings),
		.is_main = member_flag(object, "main"),
		/* The file at that path was not the one that ran, and there may be no id to tell.
		 */
		.path_is_stale = !id && get_choice(object, "status", module_status_names,
						   MODULE_UNVERIFIED) == MODULE_MISMATCH,
	};
	struct look_module module = { .is_main = origin.is_main };

	if (!origin.path || (id && !build_id_parse(id, &origin.build_id)))
		return error_new(ERROR_CORRUPT, "it has no path, or a build_id that is not hex");
	get_address(object, "base", &module.base);
	origin.start = module.base;
	module.module = module_obtain(reader->reading->modules, &origin);
	vector_push(&reader->look->modules, module);
	if (module.is_main)
		reader->look->main_module = module.module;

	struct same_path *same =
		map_obtain(&reader->by_path, origin.path, strlen(origin.path), sizeof(*same), NULL);

	vector_push(&same->modules, module);
	return NULL;
}

static int compare_bases(const void *a, const void *b)
{
	return COMPARE(((const struct look_module *)a)->base,
		       ((const struct look_module *)b)->base);
}

static struct error *read_modules(struct reader *reader, const json_t *modules)
{
	if (json_array_size(modules) > MODULES_MAX)
		return error_new(ERROR_LIMIT, "it lists more than %d modules", MODULES_MAX);
	for (size_t i = 0; i < json_array_size(modules); i++) {
		struct error *err = read_module(reader, json_array_get(modules, i));

		if (err)
			return error_wrap(err, "modules[%zu]", i);
	}
	vector_sort(&reader->look->modules, compare_bases);
	map_each(struct same_path, same, &reader->by_path)
		vector_sort(&same->modules, compare_bases);
	return NULL;
}

static struct module *find_module(const struct reader *reader, const char *path, uint64_t pc)
{
	const struct same_path *same = map_find(&reader->by_path, path, strlen(path));

	if (!same)
		return NULL;
	return (vector_floor(&same->modules, base, pc) ?: same->modules.items)->module;
}

/* The chain that frames[first] to frames[last] were printed from; NULL if it says nothing. */
static const struct location *read_chain(const struct reader *reader, const json_t *frames,
					 size_t first, size_t last)
{
	const struct location *chain = NULL;

	for (size_t i = last + 1; i-- > first;) {
		struct location location =
			location_from_json(json_array_get(frames, i), &reader->locations->strings);

		location.caller = chain;
		if (location.function || location.file || location.language || first != last)
			chain = location_intern(reader->locations, location);
	}
	return chain;
}

static void name_frame(struct frame *frame, enum symbol_level level)
{
	const struct location *saved = frame->location;

	if (frame->named_by_runtime || !frame->module)
		return;

	const struct location *fresh =
		module_locate(frame->module, frame_lookup_offset(frame), level);

	if (fresh && !(level == SYMBOLS_FULL && saved && saved->file && !fresh->file))
		frame->location = fresh;
}

static struct error *read_frame(const struct reader *reader, const json_t *object,
				struct frame *frame)
{
	const char *path = member_path(object, "module", &reader->locations->strings);
	int walker = walker_named(member_text(object, "walker"));

	frame->walker = walker < 0 ? WALKER_SCAN : walker;
	frame_flags_from_json(frame, FRAME_IN_LOOK, object);
	if (!get_address(object, "pc", &frame->pc) && !frame->named_by_runtime)
		return error_new(ERROR_CORRUPT, "its pc is not a hex string");
	if (path && get_address(object, "offset", &frame->offset)) {
		frame->module = find_module(reader, path, frame->pc);
		if (!frame->module)
			return error_new(ERROR_CORRUPT, "its module is not among the modules");
	}
	return NULL;
}

static struct error *read_trace(const struct reader *reader, const json_t *thread,
				struct trace *trace)
{
	const json_t *frames = json_object_get(thread, "frames");
	size_t count = json_array_size(frames), first = 0;

	trace->end = get_choice(thread, "end", trace_end_names, END_NO_UNWIND_INFO);
	for (size_t i = 0; i < count; i++) {
		const json_t *object = json_array_get(frames, i);

		if (member_flag(object, "inlined") && i + 1 < count)
			continue;

		struct frame frame = { .location = read_chain(reader, frames, first, i) };
		struct error *err = read_frame(reader, object, &frame);

		if (err)
			return error_wrap(err, "frames[%zu]", i);
		name_frame(&frame, reader->reading->symbols);
		vector_push(&trace->frames, frame);
		first = i + 1;
	}
	return NULL;
}

static char *join_kernel_frames(const json_t *names)
{
	struct text text = { 0 };

	for (size_t i = 0; i < json_array_size(names); i++)
		text_add(&text, "%s%s", i ? "\n" : "",
			 json_string_value(json_array_get(names, i)) ?: "??");
	return text.chars;
}

static struct error *read_thread(const struct reader *reader, const json_t *object,
				 struct look_thread *thread)
{
	struct thread_snapshot *snapshot = &thread->snapshot;

	if (!json_is_number(json_object_get(object, "tid")))
		return error_new(ERROR_CORRUPT, "its tid is not a number");
	snapshot->tid = (pid_t)member_integer(object, "tid");
	get_name(object, snapshot->name);
	snapshot->state = get_choice(object, "state", thread_state_names, THREAD_UNKNOWN);
	snapshot->paused_ns = (uint64_t)member_integer(object, "paused_us") * NS_PER_US;
	snapshot->disturbed = member_flag(object, "disturbed");
	snapshot->kernel_frames = join_kernel_frames(json_object_get(object, "kernel_frames"));
	return read_trace(reader, object, &thread->trace);
}

/* A lock that is a global variable gets its name with the frames. */
static void name_lock(const struct reader *reader, struct wait *wait)
{
	const struct look_module *holder =
		vector_floor(&reader->look->modules, base, wait->address);
	uint64_t bias;

	if (wait->object || !wait->address || reader->reading->symbols == SYMBOLS_NONE || !holder ||
	    !module_bias(holder->module, holder->base, 0, false, &bias))
		return;

	SCOPED(memory_drop) char *name = symbol_describe(holder->module, wait->address - bias);

	wait->object = map_intern(&reader->locations->strings, name);
}

static struct wait read_wait(const struct reader *reader, const json_t *waiter)
{
	const json_t *object = json_object_get(waiter, "wait");
	struct wait wait = wait_from_json(object, &reader->locations->strings);

	name_lock(reader, &wait);
	/* Its kind is known once all the tasks have been read. */
	if (json_is_number(json_object_get(object, "owner_task")))
		wait.owner_task =
			(struct task_id){ task_kind_named(NULL), get_id(object, "owner_task"),
					  reader->look->info.pid };
	return wait;
}

static struct error *read_task_stack(struct reader *reader, const json_t *object)
{
	const json_t *creator = json_object_get(object, "created_by");
	SCOPED(trace_release) struct trace trace = { 0 };
	struct error *err = read_trace(reader, object, &trace);

	if (!err && json_is_object(creator)) {
		trace.created_by.location =
			location_intern(reader->locations,
					location_from_json(creator, &reader->locations->strings));
		err = error_wrap(read_frame(reader, creator, &trace.created_by), "created_by");
		name_frame(&trace.created_by, reader->reading->symbols);
	}
	vector_push(&reader->stacks, task_list_share(&reader->look->tasks, &trace));
	return err;
}

static struct error *read_task(const struct reader *reader, const json_t *object)
{
	uint64_t stack = (uint64_t)member_integer(object, "stack");

	if (!json_is_number(json_object_get(object, "id")))
		return error_new(ERROR_CORRUPT, "its id is not a number");
	if (!json_is_number(json_object_get(object, "stack")) || stack >= reader->stacks.count)
		return error_new(ERROR_CORRUPT, "its stack is not among the task_stacks");

	struct task task = {
		.id = { task_kind_named(member_text(object, "kind")), get_id(object, "id"),
			reader->look->info.pid },
		.carrier = (pid_t)member_integer(object, "tid"),
		.name = map_intern(&reader->locations->strings, member_text(object, "name")),
		.state = get_choice(object, "state", task_state_names, TASK_UNKNOWN),
		.trace = reader->stacks.items[stack],
		.wait = read_wait(reader, object),
	};

	if (!task_list_add(&reader->look->tasks, &task))
		return error_new(ERROR_LIMIT, "there are more than %d tasks", TASKS_MAX);
	return NULL;
}

static void find_owners(struct task_list *tasks)
{
	SCOPED(map_free) struct map ids = { 0 };

	vector_each(task, tasks)
		if (!task->thread)
			*(struct task_id *)map_obtain_u64(&ids, task->id.number, sizeof(task->id),
							  NULL) = task->id;
	vector_each(task, tasks) {
		const struct task_id *owner = map_find_u64(&ids, task->wait.owner_task.number);

		if (owner && task->wait.owner_task.kind)
			task->wait.owner_task = *owner;
	}
}

struct task_ids {
	struct task_id *items;
	size_t count, capacity;
};

/* A join of several tasks is saved in each one's awaited_by. The saved tasks end the list. */
static void find_joined(const struct reader *reader, const json_t *saved)
{
	struct task_list *tasks = &reader->look->tasks;
	SCOPED(map_free) struct map joined = { 0 }; /* struct task_ids, by who awaits them */

	for (size_t i = 0; i < json_array_size(saved); i++) {
		const json_t *awaiters = json_object_get(json_array_get(saved, i), "awaited_by");

		for (size_t n = 0; n < json_array_size(awaiters); n++) {
			struct task_ids *ids = map_obtain_u64(
				&joined, (uint64_t)json_integer_value(json_array_get(awaiters, n)),
				sizeof(*ids), NULL);

			vector_push(ids,
				    tasks->items[tasks->count - json_array_size(saved) + i].id);
		}
	}
	vector_each(task, tasks) {
		struct task_ids *ids = task->thread ? NULL : map_find_u64(&joined, task->id.number);

		if (ids && ids->count > 1) {
			task->wait.wakers = wakers_intern(&reader->locations->strings, ids->items,
							  ids->count, true);
			vector_free(ids);
		}
	}
	map_each(struct task_ids, ids, &joined)
		vector_free(ids);
}

static struct error *read_tasks(struct reader *reader, const json_t *document)
{
	const json_t *stacks = json_object_get(document, "task_stacks");
	const json_t *tasks = json_object_get(document, "tasks");
	struct error *err;

	for (size_t i = 0; i < json_array_size(stacks); i++)
		if ((err = read_task_stack(reader, json_array_get(stacks, i))))
			return error_wrap(err, "task_stacks[%zu]", i);
	for (size_t i = 0; i < json_array_size(tasks); i++)
		if ((err = read_task(reader, json_array_get(tasks, i))))
			return error_wrap(err, "tasks[%zu]", i);
	find_owners(&reader->look->tasks);
	find_joined(reader, tasks);
	return NULL;
}

static void read_warnings(const json_t *saved, struct warnings *warnings)
{
	for (size_t i = 0; i < json_array_size(saved); i++) {
		struct warning warning = { member_text(json_array_get(saved, i), "code"),
					   member_text(json_array_get(saved, i), "message") };

		/* What was missing there may be here, and if it isn't, that is said anew. */
		if (warning.code && warning.message && !warning_is_about_files(&warning))
			warnings_repeat(warnings, warning);
	}
}

static struct error *check_format(const json_t *document)
{
	const char *format = member_text(document, "format");

	if (!format || strcmp(format, FORMAT) != 0)
		return error_new(ERROR_UNSUPPORTED, "its format is %s, not " FORMAT,
				 format ?: "not stated");
	if (!json_is_array(json_object_get(document, "threads")))
		return error_new(ERROR_CORRUPT, "it has no list of threads");
	return NULL;
}

struct error *stacks_read(const json_t *document, const struct stacks_reading *reading,
			  struct look **out)
{
	const json_t *threads = json_object_get(document, "threads");
	struct look *look = *out = xcalloc(1, sizeof(*look));
	SCOPED(reader_drop)
	struct reader reader = { .reading = reading,
				 .locations = module_store_locations(reading->modules),
				 .look = look };
	struct error *err = check_format(document);

	err = err ?: read_modules(&reader, json_object_get(document, "modules"));
	if (err)
		return err;
	look->time = json_number_value(json_object_get(document, "time"));
	look->symbols = reading->symbols;
	look->cut_short = member_flag(document, "cut_short");
	read_target(json_object_get(document, "target"), &look->info);
	look->info.command =
		map_intern(&reader.locations->strings,
			   member_text(json_object_get(document, "target"), "command"));
	read_warnings(json_object_get(document, "warnings"), reading->warnings);
	for (size_t i = 0; i < json_array_size(threads); i++) {
		err = read_thread(&reader, json_array_get(threads, i),
				  vector_append(&look->threads));
		if (err)
			return error_wrap(err, "threads[%zu]", i);
	}
	look_update_tasks(look);
	for (size_t i = 0; i < look->threads.count; i++)
		look->tasks.items[i].wait = read_wait(&reader, json_array_get(threads, i));
	return read_tasks(&reader, document);
}
