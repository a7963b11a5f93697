/* Gathering what a dump holds. */
#include "analysis/dump.h"

#include "analysis/crash/crash.h"
#include "inspect/scene/scene.h"
#include "inspect/waits/peers.h"
#include "base/duration.h"
#include "targets/link_map.h"

#include <limits.h>

#define SETTLING_NS (100 * NS_PER_MS)
#define FRAME_BYTES_MAX (8 << 20)

/* Above a finished walk lie the thread's own data. Above any other, the rest of its stack. */
#define ABOVE_OUTERMOST_BYTES (8 << 10)
#define ABOVE_UNFINISHED_BYTES (256 << 10)

/* Keeps whole frames, and not just the words that the walk read, for their variables. */
static void keep_stack(struct page_log *log, const struct trace *trace)
{
	vector_each(frame, &trace->frames) {
		const struct mapping *mapping =
			address_space_mapping_at(log->target.space, frame->sp);
		uint64_t size = trace->end == END_OUTERMOST ? ABOVE_OUTERMOST_BYTES
							    : ABOVE_UNFINISHED_BYTES;

		if (!mapping)
			continue;
		if (frame != vector_last(&trace->frames) &&
		    frame[1].sp - frame->sp <= FRAME_BYTES_MAX)
			size = frame[1].sp - frame->sp;
		page_log_keep(log, MAX(frame->sp - RED_ZONE_MAX, mapping->start),
			      MIN(frame->sp + size, mapping->end));
	}
}

/*
 * A thread that was never stopped has no known frame pointer, and gdb can't do without one. The
 * first frame that needed it was stepped some other way, which showed where it must point.
 */
static uint64_t deduce_frame_pointer(const struct arch *arch, const struct trace *trace)
{
	if (arch->return_address != arch->pc)
		return 0;
	for (size_t i = 0; i + 1 < trace->frames.count; i++) {
		const struct frame *caller = &trace->frames.items[i + 1];

		if (trace->frames.items[i].knows_fp)
			break;
		if (caller->walker == WALKER_PROLOGUE || caller->walker == WALKER_SCAN)
			return caller->sp - 2 * arch->word_size;
	}
	return 0;
}

/* Nor can gdb leave an aarch64 leaf without the link register, which is its caller's pc. */
static uint64_t deduce_link_register(const struct arch *arch, const struct look_thread *thread)
{
	if (thread->trace.frames.count < 2 ||
	    registers_has(&thread->snapshot.registers, arch->return_address))
		return 0;

	const struct frame *caller = &thread->trace.frames.items[1];

	return caller->walker == WALKER_PROLOGUE && !caller->guessed ? caller->pc : 0;
}

static void keep_loader_list(struct target *t, uint64_t dynamic)
{
	SCOPED(vector_drop) struct link_map_list list = link_map_read(t, dynamic);

	vector_each(entry, &list)
		free(target_read_string(t, entry->name, PATH_MAX));
}

/* Reading an image's headers keeps the pages that hold its build id. */
static void keep_headers(struct page_log *log)
{
	struct target *t = &log->target;
	const struct image *executable = target_main_image(t);
	struct image_head head;
	struct loaded_headers headers;
	size_t position = 0;

	for (const struct image *image;
	     (image = address_space_next_image(t->space, "", &position));) {
		image_head_read(&head, target_read_callback, t, image->first.start);
		if (loaded_headers_decode(&head, &headers) && image == executable &&
		    headers.dynamic)
			keep_loader_list(t, headers.dynamic);
	}
}

/* An image that no file will stand for later: the vdso, a deleted library, a memfd. */
static void keep_fileless_images(struct page_log *log)
{
	struct address_space *space = log->target.space;
	size_t count;
	const struct mapping *mappings = address_space_mappings(space, &count);
	const struct image *whole = NULL;

	for (size_t i = 0; i < count; i++) {
		const struct mapping *mapping = &mappings[i];
		bool is_fileless = mapping->path && (mapping->deleted || mapping->path[0] != '/') &&
				   mapping->image && mapping->image->has_code;
		const struct image *image =
			is_fileless ? address_space_image_at(space, mapping->start) : NULL;

		if (!image)
			continue;
		/* This is the last chance of its symbols and debug info, which were never loaded.
		 */
		if (mapping->start == image->first.start && mapping->offset == 0 &&
		    page_log_keep_file(log, image))
			whole = image;
		if (image != whole || (mapping->protection & PROT_WRITE))
			page_log_keep(log, mapping->start, mapping->end);
	}
}

/*
 * Whether a thread left its sleep between its capture and now, when its lock has been read: if
 * not, the two were true together. One that was stopped for its registers needs a moment to sleep
 * again.
 */
static bool has_moved(struct target *live, const struct thread_snapshot *thread, uint64_t patience)
{
	SCOPED(snapshot_release) struct thread_snapshot now = { .tid = thread->tid };

	if (!target_has_run(live, thread))
		return false;
	if (thread->state == THREAD_RUNNING)
		return true;
	for (;;) {
		thread_peek(live, &now);
		if (now.gone || now.state != THREAD_RUNNING || deadline_passed(patience))
			return now.state != THREAD_STOPPED &&
			       !same_sleep(live->info.arch, thread, &now);
		clock_sleep_until(clock_now() + NS_PER_MS);
	}
}

/* A dump has no second look, so it keeps only the backlogs that outlast a moment. */
static struct surroundings read_surroundings(const struct target *live)
{
	SCOPED(networks_release) struct networks networks = { 0 };
	struct surroundings found = { .handlers = target_handlers(live) };

	target_listeners(live, &networks, &found.listeners);
	if (listeners_find_backlog(&found.listeners)) {
		clock_sleep_until(clock_now() + BACKLOG_PATIENCE_NS);
		networks_release(&networks);
		listeners_keep_stalled(&networks, live->info.pid, &found.listeners);
	}
	return found;
}

static bool has_new_thread(struct page_log *log)
{
	SCOPED(vector_drop) struct tid_list tids = { 0 };

	error_free(target_list_threads(log->live, &tids));
	vector_each(tid, &tids)
		if (!map_find_u64(&log->threads, (uint64_t)*tid))
			return true;
	return false;
}

/* A thread that the dump lacks could end any wait that has no owner. */
static void doubt_ownerless_waits(struct page_log *log, const struct look *look)
{
	vector_each(task, &look->tasks) {
		struct logged_thread *logged =
			task->thread ? map_find_u64(&log->threads, task->id.number) : NULL;

		if (logged && task->wait.is_private && !wait_owner(&task->wait).number)
			logged->has_run = true;
	}
}

static void freeze(struct page_log *log, const struct look *look)
{
	uint64_t patience = clock_now() + SETTLING_NS;

	page_log_freeze(log, look->time);
	for (size_t i = 0; i < look->threads.count; i++) {
		const struct look_thread *thread = &look->threads.items[i];
		struct logged_thread *logged = page_log_add_thread(log, &thread->snapshot);

		logged->deduced_fp = deduce_frame_pointer(look->info.arch, &thread->trace);
		logged->deduced_link = deduce_link_register(look->info.arch, thread);
		logged->snapshot.owner_pid = look->tasks.items[i].wait.owner_pid;
		logged->snapshot.owner_tid = look->tasks.items[i].wait.owner_tid;
		if (look->tasks.items[i].wait.wakers && look->tasks.items[i].wait.idle)
			logged->snapshot.outlook = OUTLOOK_IDLE;
		keep_stack(log, &thread->trace);
	}
	map_each(struct logged_thread, logged, &log->threads)
		logged->has_run = has_moved(log->live, &logged->snapshot, patience);
	if (has_new_thread(log))
		doubt_ownerless_waits(log, look);
}

/* With a fresh inspector, since the caches of one that has looked before would hide its reads. */
static struct error *look_afresh(struct target *t, const struct look_options *options,
				 struct look **out)
{
	SCOPED(inspector_drop) struct inspector *inspector = inspector_new(t);

	return inspector_look(inspector, options, out);
}

static bool waits_for_others(const struct look *look)
{
	vector_each(task, &look->tasks)
		if (task->thread && wait_holds_work_up(&task->wait) &&
		    wait_leaves_process(&task->wait))
			return true;
	return false;
}

/* A dump holds no other process, so it keeps what following the waits there has shown. */
static void keep_outlooks(struct page_log *log, struct look_options options)
{
	struct target_context context = { .modules = log->live->modules,
					  .warnings = log->live->warnings,
					  .deadline = options.deadline };
	/* The log shares its mappings with log->live, where another look would replace them. */
	SCOPED(target_drop) struct target *t = NULL;
	SCOPED(error_drop) struct error *err = process_open(log->live->info.pid, &context, &t);

	if (err)
		return;

	SCOPED(inspector_drop) struct inspector *inspector = inspector_new(t);
	SCOPED(look_drop) struct look *look = NULL;
	SCOPED(scene_release) struct scene scene = { 0 };

	options.stop = STOP_NEVER;
	options.ages = AGES_NONE;
	options.leave_tasks = true;
	err = inspector_look(inspector, &options, &look);
	if (err)
		return;

	const struct scene_process *subject = scene_add_subject(&scene, inspector, look);

	scene_gather(&scene, &options, &context);
	vector_each(node, &subject->nodes) {
		const struct task *task = node->task;
		struct logged_thread *logged =
			task->thread ? map_find_u64(&log->threads, task->id.number) : NULL;

		if (!logged || !task->wait.wakers ||
		    !same_sleep(look->info.arch, &logged->snapshot, task->thread))
			continue;
		logged->snapshot.owner_pid = task->wait.owner_pid;
		logged->snapshot.owner_tid = task->wait.owner_tid;
		if (node->is_stuck && node->next && node->next->process != subject)
			logged->snapshot.outlook = OUTLOOK_STUCK;
		else if (task->wait.kind == WAIT_CHILD && task->wait.idle)
			logged->snapshot.outlook = OUTLOOK_IDLE;
	}
}

/* Reading a core takes paths that reading a process doesn't, so go down those too. */
static struct error *replay(struct target *t, struct look_options options)
{
	struct target_context context = { .modules = t->modules,
					  .warnings = t->warnings,
					  .deadline = DEADLINE_NEVER };
	SCOPED(inspector_drop) struct inspector *inspector = inspector_new(t);
	SCOPED(look_drop) struct look *look = NULL;
	SCOPED(scene_release) struct scene scene = { 0 };

	options.deadline = DEADLINE_NEVER;
	struct error *err = inspector_look(inspector, &options, &look);

	if (err)
		return err;
	scene_add_subject(&scene, inspector, look);
	scene_gather(&scene, &options, &context);
	crash_free(crash_explain(inspector->runtimes, look));
	return NULL;
}

struct error *dump_gather(struct page_log *log, const struct look_options *options, bool *cut_short)
{
	struct look_options how = *options;
	SCOPED(look_drop) struct look *look = NULL;

	/* A wait is told by the names of its frames, but never by their lines. */
	how.symbols = SYMBOLS_BASIC;
	how.unwind = (struct unwind_options){ .method = how.unwind.method };
	how.want_all_registers = true;
	how.ages = AGES_ALL;
	struct error *err = look_afresh(&log->target, &how, &look);

	if (err)
		return err;
	freeze(log, look);
	log->target.saved = read_surroundings(log->live);
	*cut_short = look->cut_short;

	bool follows_waits = waits_for_others(look);

	/* The looks that follow are as large again. */
	look_free(TAKE(look));
	if (follows_waits)
		keep_outlooks(log, how);
	err = replay(&log->target, how);
	if (err)
		return err;
	keep_headers(log);
	keep_fileless_images(log);
	return NULL;
}
