/* Asking the runtimes for tasks that nothing can wake, which needs memory that stands still. */
#include "inspect/capture.h"
#include "targets/live/hold.h"

struct asking {
	struct inspector *inspector;
	struct look *look;
	struct thread_set threads;
	struct snapshot_list latecomers;
};

static bool has_large_group(const struct look *look)
{
	SCOPED(map_free) struct map counts = { 0 };

	vector_each(task, &look->tasks)
		if (task_may_leak(task) &&
		    ++*(size_t *)map_obtain_u64(&counts, (uintptr_t)task->trace, sizeof(size_t),
						NULL) == PROVED_LEAK_MIN)
			return true;
	return false;
}

/* A thread that sleeps in a call which a stop would end is left asleep, and may wake by itself. */
static bool have_stood_still(const struct asking *asking)
{
	vector_each(thread, &asking->threads)
		if (!(*thread)->gone && (*thread)->source != SOURCE_STOPPED &&
		    ((*thread)->state == THREAD_RUNNING ||
		     target_has_run(asking->inspector->target, *thread)))
			return false;
	return true;
}

static void ask_while_held(void *context)
{
	struct asking *asking = context;

	vector_each(thread, &asking->latecomers)
		vector_push(&asking->threads, thread);
	runtimes_find_leaks(asking->inspector->runtimes, &asking->look->tasks,
			    asking->threads.items, asking->threads.count);
	if (!have_stood_still(asking))
		vector_each(task, &asking->look->tasks)
			task->is_unreachable = false;
}

static void ask_live(struct asking *asking, const struct look_options *options)
{
	struct target *t = asking->inspector->target;
	struct look *look = asking->look;
	SCOPED(memory_drop)
	struct thread_snapshot *fresh = xcalloc(look->threads.count, sizeof(*fresh));
	SCOPED(vector_drop) struct thread_set known = { 0 };

	for (size_t i = 0; i < look->threads.count; i++) {
		fresh[i].tid = look->threads.items[i].snapshot.tid;
		vector_push(&known, &fresh[i]);
		vector_push(&asking->threads, &fresh[i]);
	}
	capture_in_way(t, options, CAPTURE_PEEK, STACK_COPY_USUAL, &known);
	process_hold(t,
		     &(struct capture_request){ .way = CAPTURE_STOP,
						.stack_limit = STACK_COPY_USUAL,
						.deadline = options->deadline,
						.together = true,
						.latecomers = &asking->latecomers },
		     known.items, known.count, ask_while_held, asking);
	for (size_t i = 0; i < look->threads.count; i++) {
		snapshot_add_effects(&look->threads.items[i].snapshot, &fresh[i]);
		snapshot_release(&fresh[i]);
	}
	vector_each(thread, &asking->latecomers)
		snapshot_release(thread);
	vector_free(&asking->latecomers);
}

/* The kernel and a debugger stop a process for its core, and record no states. A dump does. */
static void ask_core(struct asking *asking)
{
	vector_each(thread, &asking->look->threads) {
		if (thread->snapshot.state != THREAD_UNKNOWN &&
		    thread->snapshot.state != THREAD_STOPPED)
			return;
		vector_push(&asking->threads, &thread->snapshot);
	}
	runtimes_find_leaks(asking->inspector->runtimes, &asking->look->tasks,
			    asking->threads.items, asking->threads.count);
}

void inspector_prove_leaks(struct inspector *inspector, const struct look_options *options,
			   struct look *look)
{
	struct asking asking = { .inspector = inspector, .look = look };
	bool is_live = target_is_live(inspector->target);

	if ((is_live && options->stop != STOP_ALL) || !has_large_group(look))
		return;
	if (is_live)
		ask_live(&asking, options);
	else
		ask_core(&asking);
	vector_free(&asking.threads);
}
