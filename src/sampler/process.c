/* One process under the sampler: following its threads, children and execs, and taking its ticks.
 */
#include "sampler/backend.h"

#include "base/duration.h"
#include "base/file.h"
#include "targets/live/family.h"

#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

/* Catches a library that was unloaded and another put in its place. */
#define REFRESH_EVERY_NS NS_PER_S
/* Each thread has mappings, which make a refresh slower, and so rarer. */
#define REFRESH_DELAY_PER_THREAD_NS (2 * NS_PER_MS)

/* A folder's link count includes its own two names. */
#define FOLDER_OWN_LINKS 2

/* Some of the random bytes that the kernel gives each program that it starts, or 0. */
static uint64_t program_mark(struct target *t)
{
	uint64_t mark;

	return target_read_word(t, target_auxv(t, AT_RANDOM), &mark) ? mark : 0;
}

struct error *sampled_process_open(struct sampled_process *process)
{
	SCOPED(target_drop) struct target *t = NULL;
	struct error *err = process_open(process->pid, &process->sampling->context, &t);
	char path[32];

	if (err)
		return err;
	process->pid = t->info.pid;
	t->takes_stop_risks = process->sampling->options.stop == STOP_ALL;
	snprintf(path, sizeof(path), "/proc/%d/task", process->pid);
	process->tasks = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process->tasks < 0)
		return error_from_errno(errno, "opening %s", path);

	const struct image *main_image = target_main_image(t);

	process->main_module = main_image ? main_image->module : NULL;
	process->program_mark = program_mark(t);
	process->inspector = inspector_new(t);
	process->decoder = wait_decoder_new(process->inspector->runtimes,
					    MIN(process->sampling->options.symbols, SYMBOLS_BASIC));
	process->target = TAKE(t);
	process->refreshed_at = clock_now();
	process->has_execed = process->has_new_code = false;
	return NULL;
}

void sampled_process_close(struct sampled_process *process)
{
	if (!process->target)
		return;
	map_each(struct sampled_thread, thread, &process->threads)
		sampled_thread_release(thread);
	map_free(&process->threads);
	vector_free(&process->active);
	vector_free(&process->resting);
	vector_free(&process->wired);
	wait_decoder_free(TAKE(process->decoder));
	inspector_free(TAKE(process->inspector));
	target_close(TAKE(process->target));
	close(process->tasks);
}

void sampled_process_refresh(struct sampled_process *process)
{
	/* An exit shows in the threads. */
	error_free(target_refresh(process->target));
	process->refreshed_at = process->sampling->now;
	process->has_new_code = process->ran_unwatched = false;
}

static void finish_threads(struct sampled_process *process, uint64_t end, bool exited)
{
	map_each(struct sampled_thread, thread, &process->threads)
		sampled_thread_finish(thread, end, exited);
}

void sampled_process_finish(struct sampled_process *process)
{
	finish_threads(process, process->sampling->now, false);
	sampled_process_close(process);
}

/* The mark alone would miss a child of vfork, whose old memory lives on in its parent. */
static bool has_execed(const struct sampled_process *process, pid_t live_tid)
{
	struct target *t = process->target;
	char path[32], auxv[1024];

	snprintf(path, sizeof(path), "%d/auxv", live_tid);

	ssize_t size = file_read_short(process->tasks, path, auxv, sizeof(auxv));

	if (size <= 0 && t->has_auxv_from_stack)
		return program_mark(t) != process->program_mark;
	if (size <= 0)
		return size < 0 && errno == EACCES && t->auxv.count; /* a set-user-id program */
	return (size_t)size != t->auxv.count || memcmp(auxv, t->auxv.items, t->auxv.count) != 0 ||
	       program_mark(t) != process->program_mark;
}

/* False if the process has ended. */
static bool open_again(struct sampled_process *process)
{
	SCOPED(error_drop) struct error *err = sampled_process_open(process);

	if (err && err->code != ERROR_NOT_FOUND && !process->refused)
		warnings_add(process->sampling->context.warnings, WARNING_PROCESS_NOT_SAMPLED,
			     "process %d is left out: %s", process->pid, err->message);
	if (err && err->code == ERROR_NOT_FOUND)
		return false;
	process->refused = err != NULL;
	return true;
}

/* Drops the threads that are gone. Gives one that has run, or 0. */
static pid_t sift_active(struct sampled_process *process)
{
	struct sampling *sampling = process->sampling;
	size_t kept = 0;
	pid_t ran = 0;

	vector_each(listed, &process->active) {
		struct sampled_thread *thread = *listed;

		if (thread->is_gone) {
			sampled_thread_finish(thread, sampling_midpoint(sampling), true);
			sampled_thread_release(thread);
			map_remove(&process->threads, thread);
			continue;
		}
		process->active.items[kept++] = thread;
		if (thread->has_run && !thread->has_ended) {
			ran = sampled_thread_id(thread);
			thread->ran_at = sampling->now;
			/* The first ticks follow a refresh closely, and give out the watches. */
			process->ran_unwatched |= !thread->watch && process->ticks_seen > 4;
		}
	}
	process->active.count = kept;
	return ran;
}

static void add_new_threads(struct sampled_process *process)
{
	struct sampling *sampling = process->sampling;
	SCOPED(vector_drop) struct tid_list tids = { 0 };
	uint64_t accounted = process->cpu_accounted;
	bool are_first = map_count(&process->threads) == 0;
	struct stat status;

	/* The count is far cheaper than the list. */
	if (fstat(process->tasks, &status) == 0 &&
	    status.st_nlink == FOLDER_OWN_LINKS + map_count(&process->threads))
		return;
	if (are_first && sampling->sink->process)
		sampling->sink->process(sampling->sink, &process->target->info);
	error_free(target_list_threads(process->target, &tids));
	vector_each(tid, &tids) {
		bool added;
		struct sampled_thread *thread =
			map_obtain_u64(&process->threads, (uint64_t)*tid, sizeof(*thread), &added);

		if (!added)
			continue;
		sampled_thread_init(thread, process, *tid);
		if (are_first && process->is_chosen)
			tripwire_open(thread);
		else
			thread->ran_at = sampling->now;
		sampled_thread_read_counters(thread);
		vector_push(&process->active, thread);
	}
	if (process->accounted_at == sampling->now)
		process->cpu_accounted = accounted; /* the clock included them */
}

static void look_at(struct sampled_process *process, const struct thread_list *threads,
		    enum running_policy running)
{
	const struct sampler_options *options = &process->sampling->options;
	SCOPED(vector_drop) VECTOR(struct look_thread *) looks = { 0 };
	struct look_options look_options = {
		.symbols = SYMBOLS_NONE, /* the sink names each frame, once */
		.stop = options->stop == STOP_NEVER ? STOP_NEVER : STOP_AUTO,
		.unwind = options->unwind,
		.deadline = DEADLINE_NEVER,
		.running = running,
	};

	vector_each(thread, threads)
		vector_push(&looks, &(*thread)->look);
	if (looks.count)
		inspector_look_again(process->inspector, &look_options, looks.items, looks.count);
}

static void look_at_threads(struct sampled_process *process)
{
	SCOPED(vector_drop) struct thread_list stoppable = { 0 };
	SCOPED(vector_drop) struct thread_list others = { 0 };

	vector_each(thread, &process->active) {
		enum look_need need = sampled_thread_prepare(*thread);

		if (need != LOOK_NONE)
			vector_push(need == LOOK_WITH_STOP ? &stoppable : &others, *thread);
	}
	look_at(process, &stoppable, RUNNING_STOP);
	look_at(process, &others, RUNNING_LEAVE);
	if (interrupted)
		return; /* the looks may be incomplete */
	vector_each(thread, &stoppable)
		sampled_thread_see(*thread);
	vector_each(thread, &others)
		sampled_thread_see(*thread);
}

/* Lets those that sleep rest. False if no thread is left alive. */
static bool record_threads(struct sampled_process *process)
{
	struct sampling *sampling = process->sampling;
	size_t kept = 0, ended = 0;

	vector_each(listed, &process->active) {
		struct sampled_thread *thread = *listed;

		sampled_thread_record(thread);
		ended += thread->has_ended;
		if (sampling->options.children && thread->has_run && !thread->has_ended)
			family_children_of_thread(sampled_thread_id(thread), &sampling->children);
		if (sampled_thread_is_settled(thread) && sampling->backend->rest(thread))
			thread->has_run = false;
		else
			process->active.items[kept++] = thread;
	}
	process->active.count = kept;
	return ended < map_count(&process->threads);
}

static bool needs_refresh(const struct sampled_process *process)
{
	uint64_t pause =
		MAX(REFRESH_EVERY_NS, map_count(&process->threads) * REFRESH_DELAY_PER_THREAD_NS);

	return (process->ran_unwatched || process->has_new_code) &&
	       process->refreshed_at + pause < process->sampling->now;
}

bool sampled_process_tick(struct sampled_process *process)
{
	const struct sampling *sampling = process->sampling;

	sampling->backend->find_changed(process);

	/* A thread may have started another after the last count, and slept before its look. */
	bool may_have_grown =
		process->active.count || process->was_active || map_count(&process->threads) == 0;
	pid_t ran = sift_active(process);

	if (process->has_execed || (ran && has_execed(process, ran))) {
		finish_threads(process, sampling_midpoint(sampling), true);
		sampled_process_close(process);
	}
	if (!process->target && !open_again(process))
		return false;
	if (!process->target)
		return true;
	if (ran && needs_refresh(process))
		sampled_process_refresh(process);
	wait_decoder_begin(process->decoder);
	if (may_have_grown)
		add_new_threads(process);
	process->was_active = process->active.count > 0;
	look_at_threads(process);
	owners_follow(process, ran);
	if (record_threads(process)) {
		if (process->was_active)
			runtimes_rest(process->inspector->runtimes);
		process->empty_ticks = 0;
		process->ticks_seen++;
		return true;
	}

	/* When another thread than the first calls exec, all seem to end, and one lives on. */
	sampled_process_close(process);
	return ++process->empty_ticks < 2;
}
