/* One look at a target. */
#include "arch/saved_state.h"
#include "base/duration.h"
#include "base/mapped_files.h"
#include "inspect/capture.h"
#include "inspect/swaps.h"
#include "inspect/waits/peers.h"
#include "inspect/waits/sections.h"
#include "targets/live/ages.h"

/* How often to capture a thread that keeps moving, or whose process keeps changing. */
#define CAPTURES_MAX 4

/* A core's threads can all claim one deep stack. Past this many frames, each gets only its top. */
#define LOOK_FRAMES_MAX 10000000
#define TOP_FRAMES 16

#define AGES_SOME_MAX 64

struct inspector *inspector_new(struct target *t)
{
	struct inspector *inspector = xcalloc(1, sizeof(*inspector));

	inspector->target = t;
	inspector->runtimes = runtimes_new(t);
	return inspector;
}

void inspector_free(struct inspector *inspector)
{
	if (inspector)
		runtimes_free(inspector->runtimes);
	free(inspector);
}

void inspector_rest(struct inspector *inspector)
{
	unwinder_rest(inspector->runtimes->unwinder);
	runtimes_rest(inspector->runtimes);
}

/* A set of snapshots is also the set of their look_threads. */
static struct look_thread *thread_of(struct thread_snapshot *snapshot)
{
	_Static_assert(offsetof(struct look_thread, snapshot) == 0, "the cast needs it");
	return (struct look_thread *)snapshot;
}

/* The threads whose walk called for another capture. */
struct recaptures {
	struct thread_set afresh, stopped, stopped_whole;
	struct swap_check swaps;
	bool refreshed, saw_swap;
};

static void recaptures_drop(struct recaptures *again)
{
	swap_check_release(&again->swaps);
	vector_free(&again->afresh);
	vector_free(&again->stopped);
	vector_free(&again->stopped_whole);
}

static void walk_thread(struct inspector *inspector, const struct look_options *options,
			struct thread_snapshot *snapshot, struct recaptures *again)
{
	struct target *t = inspector->target;
	struct trace *trace = &thread_of(snapshot)->trace;
	struct unwind_wants wants =
		unwinder_walk(inspector->runtimes->unwinder, snapshot, &options->unwind, trace);
	bool is_asleep = snapshot->source == SOURCE_ASLEEP;
	bool lost_stack = snapshot->source != SOURCE_NONE && snapshot->stack.size == 0;

	if (!target_is_live(t) || snapshot->gone)
		return;
	/* It may have loaded a library or replaced its image since the mappings were read. */
	if ((wants.mappings || lost_stack) && !again->refreshed) {
		again->refreshed = true;
		error_free(target_refresh(t));
		wants = unwinder_walk(inspector->runtimes->unwinder, snapshot, &options->unwind,
				      trace);
	}

	/* On aarch64 /proc does not tell which call a stopped thread is in. */
	wants.registers |=
		arch_stop_forgets_call(t->info.arch) && snapshot->state == THREAD_STOPPED;

	bool may_stop = options->stop == STOP_AUTO;
	bool was_swapped = swaps_doubt_frames(t, &again->swaps, snapshot, trace);

	again->saw_swap |= was_swapped;
	if (lost_stack || (was_swapped && options->stop != STOP_ALL) ||
	    (is_asleep && wants.more_stack && target_has_run(t, snapshot)))
		vector_push(&again->afresh, snapshot);
	else if (is_asleep && may_stop && (wants.registers || options->want_all_registers) &&
		 stop_is_harmless(t, snapshot))
		vector_push(wants.more_stack ? &again->stopped_whole : &again->stopped, snapshot);
	else if (!is_asleep && may_stop && wants.more_stack &&
		 snapshot->stack.size <= STACK_COPY_USUAL)
		vector_push(&again->stopped_whole, snapshot);
}

static void append_all(struct thread_set *to, const struct thread_set *from)
{
	vector_each(thread, from)
		vector_push(to, *thread);
}

/* Captures again those that need it, and makes them the pending ones. */
static void recapture(struct target *t, const struct look_options *options,
		      const struct recaptures *again, struct thread_set *pending)
{
	if (again->saw_swap)
		error_free(target_refresh(t));
	capture_in_way(t, options, CAPTURE_PEEK, STACK_COPY_MAX, &again->afresh);
	capture_running(t, options, &again->afresh);
	capture_in_way(t, options, CAPTURE_STOP, STACK_COPY_USUAL, &again->stopped);
	capture_in_way(t, options, CAPTURE_STOP, STACK_COPY_MAX, &again->stopped_whole);
	pending->count = 0;
	append_all(pending, &again->afresh);
	append_all(pending, &again->stopped);
	append_all(pending, &again->stopped_whole);
}

static void walk_threads(struct inspector *inspector, const struct look_options *options,
			 const struct thread_set *threads, struct recaptures *again)
{
	struct look_options how = *options;
	size_t frames = 0;

	how.unwind.max_frames = how.unwind.max_frames ?: FRAMES_MAX;
	vector_each(thread, threads) {
		/* Past the deadline, what was gathered is still shown, but with no slow work. */
		if (deadline_passed(options->deadline)) {
			how.stop = STOP_NEVER;
			how.unwind.max_frames = MIN(how.unwind.max_frames, 64);
		}
		if (frames >= LOOK_FRAMES_MAX && how.unwind.max_frames > TOP_FRAMES) {
			how.unwind.max_frames = TOP_FRAMES;
			warnings_add(
				inspector->target->warnings, WARNING_FRAME_LIMIT,
				"the stacks are over the limit of %d frames in all, so the rest "
				"are cut at %d; choose threads with --thread",
				LOOK_FRAMES_MAX, TOP_FRAMES);
		}
		walk_thread(inspector, &how, *thread, again);
		frames += thread_of(*thread)->trace.frames.count;
	}
}

static void unwind_and_name(struct inspector *inspector, const struct look_options *options,
			    const struct thread_set *threads)
{
	SCOPED(vector_drop) struct thread_set pending = { 0 };

	append_all(&pending, threads);
	for (int captures = 1; pending.count > 0; captures++) {
		SCOPED(recaptures_drop)
		struct recaptures again = { .swaps.captured_at = inspector->target->readings };

		walk_threads(inspector, options, &pending, &again);
		if (captures == CAPTURES_MAX || deadline_passed(options->deadline))
			break;
		recapture(inspector->target, options, &again, &pending);
		if (pending.count > 0)
			runtimes_begin(inspector->runtimes);
	}
	vector_each(thread, threads)
		trace_name(&thread_of(*thread)->trace,
			   deadline_passed(options->deadline) ? MIN(options->symbols, SYMBOLS_BASIC)
							      : options->symbols);
}

static void peek(struct inspector *inspector, const struct look_options *options,
		 const struct thread_set *threads)
{
	vector_each(thread, threads) {
		(*thread)->paused_ns = (*thread)->asleep_ns = 0;
		(*thread)->disturbed = (*thread)->restarted = false;
	}
	capture_in_way(inspector->target, options, CAPTURE_PEEK, STACK_COPY_USUAL, threads);
}

static void ask_runtime_names(struct inspector *inspector, const struct thread_set *threads)
{
	vector_each(thread, threads)
		thread_of(*thread)->runtime_name =
			runtimes_thread_name(inspector->runtimes, *thread);
}

void inspector_look_again(struct inspector *inspector, const struct look_options *options,
			  struct look_thread *const *threads, size_t count)
{
	SCOPED(vector_drop) struct thread_set set = { 0 };

	for (size_t i = 0; i < count; i++)
		vector_push(&set, &threads[i]->snapshot);
	peek(inspector, options, &set);
	if (options->stop == STOP_ALL)
		capture_together(inspector->target, options, &set, NULL);
	else
		capture_running(inspector->target, options, &set);
	runtimes_begin(inspector->runtimes);
	ask_runtime_names(inspector, &set);
	unwind_and_name(inspector, options, &set);
}

static bool is_wanted(const struct look_options *options, const struct look_thread *thread)
{
	const struct thread_snapshot *snapshot = &thread->snapshot;
	const char *const *selector = options->threads;

	while (selector && *selector && !task_selected(*selector, snapshot->tid, snapshot->name) &&
	       !task_selected(*selector, snapshot->tid, thread->runtime_name))
		selector++;
	return !snapshot->gone && (!selector || *selector);
}

/* Drops the threads that have ended or weren't asked for, and makes set the rest. */
static void gather(struct look *look, const struct look_options *options, struct thread_set *set)
{
	set->count = 0;
	vector_each(thread, &look->threads) {
		if (!is_wanted(options, thread)) {
			look_thread_release(thread);
			continue;
		}

		struct look_thread *kept = &look->threads.items[set->count];

		if (kept != thread)
			*kept = *thread;
		vector_push(set, &kept->snapshot);
	}
	look->threads.count = set->count;
}

static void capture_all(struct inspector *inspector, const struct look_options *options,
			struct look *look, struct thread_set *set)
{
	SCOPED(vector_drop) struct snapshot_list latecomers = { 0 };

	if (options->stop != STOP_ALL || !target_is_live(inspector->target)) {
		capture_running(inspector->target, options, set);
		return;
	}
	capture_together(inspector->target, options, set, options->threads ? NULL : &latecomers);
	vector_each(snapshot, &latecomers)
		vector_append(&look->threads)->snapshot = *snapshot;
	gather(look, options, set);

	/* Where stopping was refused, a running thread may still be sampled. */
	struct look_options gentle = *options;

	gentle.stop = STOP_NEVER;
	capture_running(inspector->target, &gentle, set);
}

static void warn_of_effects(struct target *t, const struct look *look)
{
	size_t restarted = 0, unseen = 0;

	vector_each(thread, &look->threads) {
		const struct thread_snapshot *snapshot = &thread->snapshot;

		if (snapshot->disturbed)
			warnings_add(t->warnings, WARNING_DISTURBED,
				     "stopping thread %d cut its system call short; --stop never "
				     "avoids that",
				     snapshot->tid);
		restarted += snapshot->restarted;
		unseen += snapshot->state == THREAD_RUNNING && snapshot->source == SOURCE_NONE;
	}
	if (restarted)
		warnings_add(t->warnings, WARNING_RESTARTED,
			     "the stop made %zu of process %d's system calls start again, which "
			     "also restarts their timeouts",
			     restarted, look->info.pid);
	if (unseen)
		warnings_add(
			t->warnings, WARNING_NO_REGISTERS,
			"%zu of process %d's running threads could be neither sampled nor stopped",
			unseen, look->info.pid);
}

static void list_modules(struct target *t, struct look *look)
{
	const struct image *image;

	for (size_t position = 0; (image = address_space_next_image(t->space, "", &position));)
		vector_push(&look->modules,
			    (struct look_module){ image->module, image->first.start,
						  image->module == look->main_module });
}

/* Nearly every stack passes through these two, so their names can load during other work. */
static void prefetch_names(struct target *t, void (*prefetch)(struct module *))
{
	const struct image *images[] = { address_space_find_image(t->space, "libc.so"),
					 target_main_image(t) };

	for (size_t i = 0; i < ARRAY_SIZE(images); i++)
		if (images[i])
			prefetch(images[i]->module);
}

static void decode_waits(struct inspector *inspector, struct look *look)
{
	SCOPED(wait_decoder_drop)
	struct wait_decoder *decoder = wait_decoder_new(inspector->runtimes, look->symbols);

	vector_each(task, &look->tasks)
		task->wait = wait_decode(decoder, task);
	sections_find_holders(decoder, &look->tasks);
}

void inspector_read_waits(struct inspector *inspector, struct look *look)
{
	runtimes_begin(inspector->runtimes);
	look_update_tasks(look);
	decode_waits(inspector, look);
}

static bool wants_ages(const struct target *t, const struct look_options *options,
		       const struct look *look)
{
	return target_is_live(t) && options->ages != AGES_NONE &&
	       options->running != RUNNING_LEAVE &&
	       (options->ages != AGES_UNSHOWN || look->threads.count > 1);
}

static void age_held_up(struct look *look)
{
	size_t left = AGES_SOME_MAX;

	for (size_t i = 0; i < look->threads.count && left; i++) {
		struct wait *wait = &look->tasks.items[i].wait;
		struct thread_snapshot *thread = &look->threads.items[i].snapshot;

		if (!wait_holds_work_up(wait) || thread->asleep_ns)
			continue;
		ages_read(look->info.pid, &thread, 1);
		wait->age_ns = MAX(wait->age_ns, thread->asleep_ns);
		left--;
	}
}

/* Missing tasks count only for this look, since the next may read the whole list. */
static struct warning find_blind_spot(struct target *t, const struct task_list *tasks)
{
	if (tasks->is_cut)
		return target_warn(t, WARNING_TASK_LIMIT,
				   "process %d has over %d tasks, and the rest are left out",
				   t->info.pid, TASKS_MAX);
	return t->blind_spot.code ? t->blind_spot : tasks->damage;
}

static void list_tasks(struct inspector *inspector, const struct look_options *options,
		       struct look *look)
{
	SCOPED(peer_finder_release) struct peer_finder finder = { 0 };

	look_update_tasks(look);
	look->tasks.max_frames = options->unwind.max_frames;
	look->tasks.deadline = options->deadline;
	if (!options->threads && !options->leave_tasks && options->running != RUNNING_LEAVE)
		runtimes_list_tasks(inspector->runtimes, &look->tasks);
	look->cut_short = deadline_passed(options->deadline);
	task_list_name(&look->tasks, options->symbols);
	look->unseen_tasks = runtimes_unseen_tasks(inspector->runtimes, &look->tasks);
	decode_waits(inspector, look);
	look->blind_spot = find_blind_spot(inspector->target, &look->tasks);
	if (wants_ages(inspector->target, options, look) && options->ages != AGES_UNSHOWN)
		age_held_up(look);
	for (size_t i = 0; i < look->tasks.count && !options->leave_peers; i++)
		wait_find_peers(&finder, inspector->target, &look->tasks.items[i]);
}

struct error *inspector_exit_error(const struct target *t)
{
	return error_new(ERROR_NOT_FOUND,
			 "process %d exited during the look; look for its core, if it left one",
			 t->info.pid);
}

static struct error *no_thread_error(const struct target *t, const struct look_options *options)
{
	if (!options->threads)
		return inspector_exit_error(t);
	return error_new(ERROR_NOT_FOUND, "no thread matches '%s'; `sonde threads` lists them",
			 options->threads[0]);
}

struct error *inspector_look(struct inspector *inspector, const struct look_options *options,
			     struct look **out)
{
	struct target *t = inspector->target;
	SCOPED(vector_drop) struct tid_list tids = { 0 };
	SCOPED(vector_drop) struct thread_set set = { 0 };
	SCOPED(look_drop) struct look *look = xcalloc(1, sizeof(*look));
	struct error *err = target_refresh(t);

	if (!err && options->symbols == SYMBOLS_FULL)
		prefetch_names(t, module_prefetch_dwarf);
	err = err ?: target_list_threads(t, &tids);
	if (err)
		return err;
	look->time = target_is_live(t) ? clock_wall_seconds() : t->info.time;
	look->symbols = options->symbols;
	look->threads.items = xcalloc(tids.count, sizeof(struct look_thread));
	look->threads.capacity = tids.count;
	vector_each(tid, &tids) {
		struct thread_snapshot *snapshot =
			&look->threads.items[look->threads.count++].snapshot;

		snapshot->tid = *tid;
		vector_push(&set, snapshot);
	}
	peek(inspector, options, &set);
	if (options->threads) {
		runtimes_begin(inspector->runtimes);
		ask_runtime_names(inspector, &set);
		gather(look, options, &set);
	}
	/* Ages come before any stop, which would reset them. */
	if (wants_ages(t, options, look) &&
	    (options->ages == AGES_ALL || set.count <= AGES_SOME_MAX))
		ages_read(t->info.pid, set.items, set.count);
	capture_all(inspector, options, look, &set);
	runtimes_begin(inspector->runtimes);
	ask_runtime_names(inspector, &set);
	if (options->symbols != SYMBOLS_NONE)
		prefetch_names(t, module_prefetch_symbols);
	unwind_and_name(inspector, options, &set);
	gather(look, options, &set);
	if (set.count == 0)
		return no_thread_error(t, options);

	const struct image *main_image = target_main_image(t);

	look->info = t->info;
	look->main_module = main_image ? main_image->module : NULL;
	list_tasks(inspector, options, look);
	if (options->list_modules)
		list_modules(t, look);
	if (options->running != RUNNING_LEAVE)
		warn_of_effects(t, look);
	mapped_files_report(t->warnings);
	*out = TAKE(look);
	return NULL;
}
