/* Putting findings into words. */
#include "output/verdict/words.h"

#include "output/verdict/crash.h"
#include "base/duration.h"
#include "output/own_frame.h"
#include "output/wait.h"

/* Finding the object that most threads wait for is quadratic, so it is among this many. */
#define OBJECTS_COMPARED 64

/* Two lines of a wide terminal. */
#define HEADLINE_BYTES_MAX 200

char *node_describe(const struct node *node)
{
	const struct motion *motion = &node->motion;

	if (node->task->state == TASK_STOPPED && !node->next && !node->is_stuck)
		return xstrdup("is stopped, by a signal or a debugger");
	if (node->task->state == TASK_READY)
		return xstrdup("is ready to run, and waits for a thread to run on");
	if (motion->is_starved)
		return xasprintf("is ready to run, and gets %u%% of a CPU", motion->cpu_percent);
	if (motion->is_busy && !node->is_stuck && motion->cpu_percent)
		return xasprintf("is running, on %u%% of a CPU", motion->cpu_percent);
	if ((motion->is_busy && !node->is_stuck) || node->task->wait.kind == WAIT_NONE)
		return xstrdup(node_has_ended(node) ? "has ended" : "is running");
	SCOPED(memory_drop) char *wait = wait_describe(&node->task->wait);

	if (node->task->wait.idle && motion->cpu_percent)
		return xasprintf("%s, and works %u%% of the time", wait, motion->cpu_percent);
	return TAKE(wait);
}

struct own_frame node_place(const struct node *node)
{
	if (node->motion.steady.frame)
		return own_code_around(node->process->look->main_module, node->task->trace,
				       node->motion.steady);
	return own_code_top(node->process->look->main_module, node->task->trace);
}

bool finding_is_of_one_thread(const struct finding *finding)
{
	return finding->kind >= FINDING_BLOCKED && finding->tasks.count == 1 &&
	       !finding->cycle.count && !finding->end_is_owner && !finding->listener;
}

static void add_task(struct text *text, const struct verdict *verdict, const struct node *node)
{
	const struct task *task = node->task;

	text_add(text, "%ju", (uintmax_t)task->id.number);
	if (task->name)
		text_add(text, " \"%s\"", task->name);
	if (node->process != verdict->subject &&
	    !(task->thread && node->process->pid == task->carrier))
		text_add(text, " of process %d", node->process->pid);
}

/* "threads", unless they are of another kind, or of several. */
static const char *plural_of(const struct node_list *nodes)
{
	for (size_t i = 1; i < nodes->count; i++)
		if (nodes->items[i]->task->id.kind != nodes->items[0]->task->id.kind)
			return "tasks";
	return nodes->items[0]->task->id.kind->plural;
}

static void add_noun(struct text *text, const struct node *node)
{
	text_add(text, "%s ", node->task->id.kind->noun);
}

/* `4712 "compact" is reading socket 127.0.0.1:5432`. */
static void add_doing(struct text *text, const struct verdict *verdict, const struct node *node)
{
	SCOPED(memory_drop) char *doing = node_describe(node);

	add_task(text, verdict, node);
	text_add(text, " %s", doing);
}

/* ", in flush_table (table.c:88), calling pthread_spin_lock". */
static void add_place(struct text *text, const struct node *node)
{
	struct own_frame steady = node->motion.steady, place = node_place(node);

	if (!place.frame)
		return;
	text_add(text,
		 node->motion.is_busy && !node->motion.is_well_sampled ? ", seen in " : ", in ");
	own_frame_add(text, place);
	if (steady.frame && (steady.frame != place.frame || steady.location != place.location)) {
		SCOPED(memory_drop) char *name = own_frame_short_name(steady);

		text_add(text, ", calling %s", name);
	}
	if (node->motion.kept_loop)
		text_add(text, ", and keeps the %s event loop waiting", node->motion.kept_loop);
}

static void add_others(struct text *text, size_t count, const char *doing)
{
	if (count)
		text_add(text, "; %zu more %s %s", count, count == 1 ? "is" : "are", doing);
}

static size_t count_processes(const struct node_list *nodes)
{
	SCOPED(map_free) struct map seen = { 0 };

	for (size_t i = 0; i < nodes->count; i++)
		map_obtain_u64(&seen, (uintptr_t)nodes->items[i]->process, 1, NULL);
	return map_count(&seen);
}

static void add_reentry(struct text *text, const struct node *node)
{
	SCOPED(memory_drop) char *object = wait_name_object(&node->task->wait);

	vector_each(frame, &node->task->trace->frames)
		if (frame->is_signal) {
			text_add(text,
				 ": a signal handler wants %s, which the code that it interrupted "
				 "holds",
				 object);
			return;
		}
}

static void add_unwaked(struct text *text, const struct verdict *verdict,
			const struct finding *finding)
{
	const struct node_list *unwaked = &finding->unwaked;
	const struct node *first = unwaked->items[0];

	if (unwaked->count == 1) {
		add_noun(text, first);
		add_doing(text, verdict, first);
		add_place(text, first);
		text_add(text, ", and nothing is left that could wake it");
	} else {
		text_add(text,
			 "%zu %s wait with no timeout, and nothing is left that could wake them",
			 unwaked->count, plural_of(unwaked));
	}
	add_others(text, finding->tasks.count, "queued behind");
}

static void add_backlog(struct text *text, const struct verdict *verdict,
			const struct finding *finding)
{
	const struct listener *listener = finding->listener;

	text_add(text, "%u connection%s to be accepted on %s", listener->backlog,
		 listener->backlog == 1 ? " waits" : "s wait", listener->name);
	if (finding->tasks.count != 1)
		return;
	text_add(text, ", while thread ");
	add_doing(text, verdict, finding->tasks.items[0]);
	add_place(text, finding->tasks.items[0]);
}

static void add_cycle(struct text *text, const struct verdict *verdict,
		      const struct finding *finding)
{
	const struct node_list *cycle = &finding->cycle;
	size_t processes = count_processes(cycle);
	const char *doubt = finding->is_inferred ? "probably " : "";
	bool timed = false;

	if (cycle->count == 1) {
		add_noun(text, cycle->items[0]);
		add_task(text, verdict, cycle->items[0]);
		text_add(text, " %swaits for itself", doubt);
		add_reentry(text, cycle->items[0]);
	} else if (processes > 1) {
		text_add(text, "%zu %s in %zu processes %swait for each other", cycle->count,
			 plural_of(cycle), processes, doubt);
	} else {
		text_add(text, "%zu %s %swait for each other", cycle->count, plural_of(cycle),
			 doubt);
	}
	for (size_t i = 0; i < cycle->count; i++)
		timed |= cycle->items[i]->task->wait.timed;
	if (finding->kind == FINDING_BLOCKED && (timed || !finding->is_inferred))
		text_add(text,
			 timed ? " until a timeout ends" : ", unless something else steps in");
	add_others(text, finding->tasks.count,
		   cycle->count == 1 ? "queued behind it" : "queued behind them");
}

static size_t count_sharing(const struct node_list *nodes, const struct node *node)
{
	size_t count = 0;

	for (size_t i = 0; i < nodes->count; i++)
		count += waits_share_object(&nodes->items[i]->task->wait, &node->task->wait);
	return count;
}

static const struct node *most_shared_wait(const struct node_list *nodes)
{
	const struct node *best = NULL;
	size_t best_count = 0;

	for (size_t i = 0; i < MIN(nodes->count, OBJECTS_COMPARED); i++) {
		const struct node *node = nodes->items[i];
		size_t count =
			2 * count_sharing(nodes, node) - (node->task->wait.kind == WAIT_JOIN);

		if (count > best_count) {
			best = node;
			best_count = count;
		}
	}
	return best;
}

/* "40 threads wait for mutex table_lock". Gives how many those are. */
static size_t add_waiters(struct text *text, const struct verdict *verdict,
			  const struct finding *finding, const struct node *waiter)
{
	SCOPED(memory_drop) char *object = wait_name_object(&waiter->task->wait);
	size_t count = count_sharing(&finding->tasks, waiter);

	if (count > 1) {
		text_add(text, "%zu %s wait for %s", count, waiter->task->id.kind->plural, object);
	} else {
		add_noun(text, waiter);
		add_task(text, verdict, waiter);
		text_add(text, " waits for %s", object);
	}
	return count;
}

static void add_abandoned(struct text *text, const struct verdict *verdict,
			  const struct finding *finding)
{
	size_t direct = add_waiters(text, verdict, finding, finding->end);

	text_add(text, ", whose owner ");
	if (finding->owner_tid)
		text_add(text, "%d ", finding->owner_tid);
	if (finding->end->task->wait.owner_fate == OWNER_LOST_IN_FORK)
		text_add(text, "was left behind in process %d by a fork", finding->owner_pid);
	else
		text_add(text, "is gone: it exited, or a fork left it behind");
	add_others(text, finding->tasks.count - direct, "queued behind");
}

/* Whether some owner on the way from the waiter to the end is only probably the owner. */
static bool chain_is_inferred(const struct node *waiter)
{
	for (; waiter->next; waiter = waiter->next)
		if (waiter->task->wait.evidence == EVIDENCE_INFERRED)
			return true;
	return false;
}

static void add_chain(struct text *text, const struct verdict *verdict,
		      const struct finding *finding)
{
	const struct node *waiter = most_shared_wait(&finding->tasks);
	enum wait_kind kind = waiter->task->wait.kind;
	size_t direct = add_waiters(text, verdict, finding, waiter);

	wait_add_queues(text, &waiter->task->wait);
	if (waiter->next != finding->end)
		text_add(text, "; at the %send of the chain, ",
			 chain_is_inferred(waiter) ? "probable " : "");
	else if (kind == WAIT_PIPE || kind == WAIT_SOCKET)
		text_add(text, "; at its other end, ");
	else if (kind == WAIT_JOIN || kind == WAIT_CHILD)
		text_add(text, "; ");
	else if (waiter->task->wait.is_for_result)
		text_add(text, "; meanwhile ");
	else
		text_add(text, "; its %sholder ",
			 waiter->task->wait.evidence == EVIDENCE_INFERRED ? "probable " : "");
	if (!finding->end->task->thread)
		add_noun(text, finding->end);
	add_doing(text, verdict, finding->end);
	add_place(text, finding->end);
	add_others(text, finding->tasks.count - direct, "held up as well");
}

/* No thread can be named as the cause. */
static void add_dead_end(struct text *text, const struct verdict *verdict,
			 const struct finding *finding)
{
	const struct node *end = finding->end;
	const struct scene_process *owner = scene_process(verdict->scene, finding->owner_pid);
	const struct wakers *peers = end->task->wait.wakers;

	if (wait_owner_is_unknown(&end->task->wait) && count_sharing(&finding->tasks, end) > 1) {
		size_t direct = add_waiters(text, verdict, finding, end);

		text_add(text, ", owner unknown");
		add_others(text, finding->tasks.count - direct, "held up as well");
		return;
	}
	add_noun(text, end);
	add_doing(text, verdict, end);
	if (owner && end->task->wait.kind != WAIT_CHILD && owner->name[0] && !finding->owner_tid)
		text_add(text, " (%s)", owner->name);
	if (peers && !finding->owner_pid && end->task->wait.kind != WAIT_CHILD && peers->count)
		text_add(text,
			 peers->count == 1 ? ", whose other end only this process holds"
					   : ", whose other end %zu processes hold",
			 (size_t)peers->count);
	if (finding_is_of_one_thread(finding))
		add_place(text, end);
	add_others(text, finding->tasks.count - 1, "held up as well");
}

static void add_busy(struct text *text, const struct verdict *verdict,
		     const struct finding *finding)
{
	const struct node *busiest = finding->tasks.items[0];

	for (size_t i = 0; i < finding->tasks.count; i++)
		if (finding->tasks.items[i]->motion.cpu_percent > busiest->motion.cpu_percent)
			busiest = finding->tasks.items[i];
	add_noun(text, busiest);
	add_doing(text, verdict, busiest);
	add_place(text, busiest);
	if (busiest->process->is_throttled)
		text_add(text, "; its cgroup is throttled");
	add_others(text, finding->tasks.count - 1,
		   finding->kind == FINDING_BUSY ? "busy too" : "starved too");
}

static void add_leak(struct text *text, const struct finding *finding)
{
	const struct node *first = finding->tasks.items[0];
	const struct frame *creator = &first->task->trace->created_by;

	text_add(text, "%zu %s", finding->tasks.count, first->task->id.kind->plural);
	if (frame_function(creator))
		text_add(text, ", started in %s,", frame_function(creator));
	text_add(text, " wait in %s",
		 first->task->wait.what ?: wait_kinds[first->task->wait.kind].name);
	add_place(text, first);
	if (!finding->proof)
		text_add(text, "; they are likely to have leaked");
	else if (finding->proved == finding->tasks.count)
		text_add(text, ", and nothing can wake them");
	else
		text_add(text, ", and nothing can wake at least %zu of them", finding->proved);
}

/* The rows under a headline say whatever is cut from it. */
static char *finish_headline(struct text *text)
{
	char *headline = text_take(text);
	size_t length = HEADLINE_BYTES_MAX - strlen("...");

	if (strlen(headline) < HEADLINE_BYTES_MAX)
		return reconcat(headline, headline, ".", NULL);
	while ((headline[length] & 0xc0) == 0x80)
		length--;
	memcpy(headline + length, "...", sizeof("..."));
	return headline;
}

char *finding_summary(const struct verdict *verdict, const struct finding *finding)
{
	static const char *const headings[] = {
		[FINDING_DEADLOCK] = "Deadlock", [FINDING_ABANDONED_LOCK] = "Deadlock",
		[FINDING_BLOCKED] = "Blocked",   [FINDING_STARVED] = "Starved",
		[FINDING_BUSY] = "Busy",         [FINDING_LEAK] = "Leak",
	};
	struct text text = { 0 };

	text_add(&text, "%s: ", headings[finding->kind]);
	if (finding->cycle.count)
		add_cycle(&text, verdict, finding);
	else if (finding->kind == FINDING_ABANDONED_LOCK)
		add_abandoned(&text, verdict, finding);
	else if (finding->unwaked.count)
		add_unwaked(&text, verdict, finding);
	else if (finding->kind == FINDING_LEAK)
		add_leak(&text, finding);
	else if (finding->listener)
		add_backlog(&text, verdict, finding);
	else if (finding_is_at_work(finding))
		add_busy(&text, verdict, finding);
	else if (finding->end_is_owner)
		add_chain(&text, verdict, finding);
	else
		add_dead_end(&text, verdict, finding);
	if (finding->is_moving && finding->kind == FINDING_BLOCKED)
		text_add(&text, "; the waiters do wake, so this is slow rather than hung");
	return finish_headline(&text);
}

static void add_all_idle(struct text *text, const struct scene_process *process)
{
	const struct task_kind *other_kind = NULL;
	size_t threads = 0, others = 0;

	vector_each(node, &process->nodes) {
		threads += node->task->thread && !node_has_ended(node);
		others += !node->task->thread;
		other_kind = node->task->thread ? other_kind : node->task->id.kind;
	}
	if (threads == 1 && !others)
		text_add(text, "the only thread waits for work");
	else if (!other_kind)
		text_add(text, "all %zu threads wait for work", threads);
	else
		text_add(text, "%zu thread%s and %zu %s all wait for work", threads,
			 plural(threads), others,
			 others == 1 ? other_kind->noun : other_kind->plural);
}

static bool has_passing_work(const struct scene_process *process)
{
	vector_each(node, &process->nodes)
		if (node->is_passing && !wait_passes_time(&node->task->wait))
			return true;
	return false;
}

char *verdict_summary(const struct verdict *verdict)
{
	const char *unseen = verdict->subject->look->unseen_tasks;
	struct text text = { 0 };

	if (verdict->kind == VERDICT_CRASH)
		return crash_summary(verdict->crash);
	if (verdict->findings.count)
		return finding_summary(verdict, &verdict->findings.items[0]);
	if (verdict->kind == VERDICT_UNKNOWN) {
		text_add(&text, "Unknown: nothing is seen to be wrong, but %s",
			 verdict->blind_spots.items[0].message);
		return finish_headline(&text);
	}
	text_add(&text, "Idle: ");
	if (has_passing_work(verdict->subject))
		text_add(&text, "work comes and goes, and nothing has lasted %s",
			 duration_format(verdict->scene->lasting_ns).text);
	else
		add_all_idle(&text, verdict->subject);
	if (unseen)
		text_add(&text, "; %s that wait are not seen, and may be stuck", unseen);
	return finish_headline(&text);
}
