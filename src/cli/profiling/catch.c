/* Looking at a process from inside its stall. */
#include "cli/profiling/catch.h"

#include "base/duration.h"
#include "cli/profiling/launch.h"
#include "output/report/stall.h"

#include <sys/wait.h>

#define LOOK_PATIENCE_NS (10 * NS_PER_S)
#define HOOK_PATIENCE_NS NS_PER_S
#define HOOKS_MAX 8
/* Past this many distinct stalls the counts start afresh. */
#define KINDS_MAX 1024

struct stall_kind {
	size_t number, count;
	pid_t deadlocked_pid; /* the last in which it was a deadlock */
};

/* What is learnt of one process, for all of its stalls that pass the threshold together. */
struct inquiry {
	pid_t pid;
	struct target *target;
	struct inspector *inspector;
	struct look *first; /* taken at once, since the stall may not outlast the scene */
	struct look *later;
	struct scene scene;
	struct verdict *verdict;
	char *dump;
};

static void inquiry_release(struct inquiry *inquiry)
{
	verdict_free(inquiry->verdict);
	scene_release(&inquiry->scene);
	look_free(inquiry->later);
	look_free(inquiry->first);
	inspector_free(inquiry->inspector);
	target_close(inquiry->target);
	free(inquiry->dump);
	*inquiry = (struct inquiry){ 0 };
}

static struct seen_task find_stalled(const struct catcher *catcher, const struct inquiry *inquiry,
				     const struct stall_event *event)
{
	const struct task *task =
		inquiry->first && !event->is_late
			? look_find_thread(inquiry->first, (pid_t)event->id.number)
			: NULL;

	if (!task || !stall_watch_confirms(catcher->watch, inquiry->first, task))
		return (struct seen_task){ 0 };
	return (struct seen_task){ inquiry->first, task };
}

/* Equal for repeats. A loop's callback is not enough, as one may serve every kind of request. */
static char *signature(const struct stall_event *event, struct seen_task seen)
{
	if (!seen.task)
		return xasprintf("unseen %d", event->span.is_of_loop);

	struct own_frame own = own_code_top(seen.look->main_module, seen.task->trace);
	const char *function = own.location ? own.location->function : NULL;
	enum wait_kind kind = seen.task->wait.kind;
	uint64_t place = !own.frame || kind == WAIT_NONE ? 0
			 : function                      ? own.location->line
							 : own.frame->offset;

	return xasprintf("%s %u %d %s %ju", seen.look->info.name, event->callback, kind,
			 function ?: "", (uintmax_t)place);
}

static struct stall_kind *kind_of(struct catcher *catcher, const struct stall_event *event,
				  struct seen_task seen)
{
	SCOPED(memory_drop) char *key = signature(event, seen);

	if (map_count(&catcher->kinds) > KINDS_MAX)
		map_free(&catcher->kinds);
	return map_obtain(&catcher->kinds, key, strlen(key), sizeof(struct stall_kind), NULL);
}

static void save_dump(struct catcher *catcher, struct inquiry *inquiry,
		      const struct look_options *options)
{
	bool any_seen = false, are_repeats = true;

	vector_each(event, &catcher->watch->events) {
		struct seen_task seen = find_stalled(catcher, inquiry, event);

		if (seen.task && !event->is_end) {
			any_seen = true;
			are_repeats &= kind_of(catcher, event, seen)->count > 0;
		}
	}
	if (any_seen)
		inquiry->dump = dump_folder_save(&catcher->dumps, catcher->session, inquiry->target,
						 options, are_repeats);
}

/* A process that has just ended, or that may no longer be read, leaves the inquiry empty. */
static void inquire(struct catcher *catcher, struct inquiry *inquiry)
{
	struct target_context context = session_target_context(catcher->session);
	struct look_options options = catcher->look;
	SCOPED(error_drop) struct error *err = NULL;

	options.deadline = context.deadline = clock_now() + LOOK_PATIENCE_NS;
	options.leave_peers = true;
	module_store_set_deadline(context.modules, options.deadline);
	if ((err = process_open(inquiry->pid, &context, &inquiry->target)))
		return;
	inquiry->inspector = inspector_new(inquiry->target);
	if ((err = inspector_look(inquiry->inspector, &options, &inquiry->first)))
		return;
	if (catcher->dumps.path)
		save_dump(catcher, inquiry, &options);
	if ((err = inspector_look(inquiry->inspector, &options, &inquiry->later)))
		return;

	struct scene_process *subject =
		scene_add_subject(&inquiry->scene, inquiry->inspector, inquiry->later);

	scene_gather(&inquiry->scene, &options, &context);
	if (!(err = scene_check_alive(subject)))
		inquiry->verdict = verdict_reach(&inquiry->scene, subject, NULL);
}

static struct seen_task find_in(const struct look *look, struct task_id id)
{
	vector_each(task, &look->tasks)
		if (memcmp(&task->id, &id, sizeof(id)) == 0)
			return (struct seen_task){ look, task };
	return (struct seen_task){ 0 };
}

/* The scene knows more of owners than a look does, but counts only if the stall outlasted it. */
static void add_findings(struct stall_account *stall, const struct inquiry *inquiry)
{
	const struct wait *seen = &stall->stalled.task->wait;
	const struct node *node = inquiry->verdict ? scene_node(&inquiry->scene, stall->id) : NULL;

	stall->wait = seen;
	stall->dump = inquiry->dump;
	if (node && node->task->wait.kind == seen->kind &&
	    node->task->wait.address == seen->address) {
		stall->wait = &node->task->wait;
		stall->verdict = inquiry->verdict->kind == VERDICT_IDLE ? NULL : inquiry->verdict;
		if (node->next)
			stall->holder =
				(struct seen_task){ node->next->process->look, node->next->task };
	}

	struct seen_task earlier = find_in(
		inquiry->first, stall->holder.task ? stall->holder.task->id : wait_owner(seen));

	if (earlier.task)
		stall->holder = earlier;
}

static void collect_hooks(struct catcher *catcher)
{
	for (size_t i = catcher->hooks.count; i-- > 0;) {
		int status = 0;

		if (waitpid(catcher->hooks.items[i], &status, WNOHANG) == 0)
			continue;
		catcher->hooks.items[i] = catcher->hooks.items[--catcher->hooks.count];
		if (WIFEXITED(status) && WEXITSTATUS(status))
			warnings_add(&catcher->session->warnings, WARNING_COMMAND_FAILED,
				     "the --exec command exited with status %d",
				     WEXITSTATUS(status));
	}
}

static void run_hook(struct catcher *catcher, json_t *event)
{
	SCOPED(memory_drop) char *line = json_render(json_incref(event));
	SCOPED(error_drop) struct error *err = NULL;
	pid_t pid = 0;

	collect_hooks(catcher);
	if (catcher->hooks.count == HOOKS_MAX)
		err = error_new(ERROR_LIMIT, "%d earlier ones are still running", HOOKS_MAX);
	else
		err = launch_hook(catcher->session, catcher->hook, line, &pid);
	if (err)
		warnings_add(&catcher->session->warnings, WARNING_COMMAND_RUNNING,
			     "the --exec command was not run for some events: %s", err->message);
	else
		vector_push(&catcher->hooks, pid);
}

static void publish(struct catcher *catcher, json_t *event)
{
	if (catcher->json)
		json_print(&catcher->session->out, json_incref(event));
	fflush(catcher->session->out.file);
	if (catcher->hook)
		run_hook(catcher, event);
}

static void take_start(struct catcher *catcher, const struct inquiry *inquiry,
		       const struct stall_event *event)
{
	struct stall_account stall = {
		.id = event->id,
		.name = event->name,
		.time = clock_wall_seconds() -
			(double)(clock_now() - event->span.start) / (double)NS_PER_S,
		.duration = event->span.end - event->span.start,
		.is_of_loop = event->span.is_of_loop,
		.stalled = find_stalled(catcher, inquiry, event),
	};
	struct stall_kind *kind = kind_of(catcher, event, stall.stalled);
	json_t **open =
		map_obtain(&catcher->open, &event->id, sizeof(event->id), sizeof(*open), NULL);

	stall.number = kind->number = kind->number ?: ++catcher->last_number;
	stall.count = ++kind->count;
	if (stall.stalled.task)
		add_findings(&stall, inquiry);
	*open = stall_start_json(&stall);
	/* A repeat is counted when it ends. A deadlock never ends, so it is printed now. */
	if (!catcher->json &&
	    (stall.count == 1 || (stall.verdict && stall.verdict->kind == VERDICT_DEADLOCK &&
				  kind->deadlocked_pid != inquiry->pid)))
		stall_print_start(&catcher->session->out, &stall);
	if (stall.verdict && stall.verdict->kind == VERDICT_DEADLOCK)
		kind->deadlocked_pid = inquiry->pid;
	publish(catcher, *open);
}

static void take_end(struct catcher *catcher, const struct stall_event *event)
{
	json_t **open = map_find(&catcher->open, &event->id, sizeof(event->id));
	json_auto_t *ended = *open;

	map_remove(&catcher->open, open);
	stall_json_end(ended, event->span.end - event->span.start);
	if (!catcher->json)
		stall_print_end(&catcher->session->out, ended);
	publish(catcher, ended);
	catcher->ends_left--;
}

void catcher_take_events(struct catcher *catcher)
{
	SCOPED(inquiry_release) struct inquiry inquiry = { 0 };
	struct stall_events *events = &catcher->watch->events;

	collect_hooks(catcher);
	for (size_t i = 0; i < events->count && catcher->ends_left && !interrupted; i++) {
		const struct stall_event *event = &events->items[i];

		if (!event->is_end && !event->is_late && event->id.pid != inquiry.pid) {
			inquiry_release(&inquiry);
			inquiry.pid = (pid_t)event->id.pid;
			inquire(catcher, &inquiry);
			module_store_set_deadline(catcher->session->modules, DEADLINE_NEVER);
		}
		if (event->is_end)
			take_end(catcher, event);
		else
			take_start(catcher, &inquiry, event);
	}
	events->count = 0;
	if (inquiry.pid)
		stall_watch_excuse(catcher->watch);
}

void catcher_release(struct catcher *catcher)
{
	uint64_t deadline = clock_now() + HOOK_PATIENCE_NS;

	for (collect_hooks(catcher); catcher->hooks.count && !deadline_passed(deadline);
	     collect_hooks(catcher))
		clock_sleep_until(clock_now() + 5 * NS_PER_MS);
	map_each(json_t *, event, &catcher->open)
		json_decref(*event);
	map_free(&catcher->open);
	map_free(&catcher->kinds);
	vector_free(&catcher->hooks);
}
