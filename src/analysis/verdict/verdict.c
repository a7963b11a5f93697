/* Following each waiting thread to a cycle or to the end of its chain, and weighing what is found.
 */
#include "analysis/verdict/leaks.h"

const char *const verdict_names[] = { "crash",   "deadlock", "blocked", "busy",
				      "unknown", "idle",     NULL };
const char *const finding_names[] = { "deadlock", "abandoned-lock", "blocked", "leak",
				      "starved",  "busy",           NULL };
const char *const proof_names[] = { "none", "cycle", "no-waker", NULL };

/* Where a thread's chain leads. */
struct fate {
	struct node
		*end; /* its last thread, or one that stands for its cycle; NULL while on the way */
	bool in_cycle;
	bool only_joins; /* every wait on the way is a join */
	bool is_awaited; /* of an end: some thread's chain leads to it */
};

struct judge {
	struct verdict *verdict;
	struct map fates; /* by node, in the order of discovery */
	struct leaks leaks;
	struct map findings; /* by struct finding_key, to an index */
};

struct family {
	const struct scene_process **items;
	size_t count, capacity;
};

struct finding_key {
	uint64_t parts[5];
};

static struct fate *fate_of(const struct judge *judge, const struct node *node)
{
	return map_find_u64(&judge->fates, (uintptr_t)node);
}

static struct node *node_of(const struct fate *fate)
{
	struct node *node;

	memcpy(&node, map_key(fate, NULL), sizeof(node));
	return node;
}

static void trace_chain(struct judge *judge, struct node *start)
{
	SCOPED(vector_drop) struct node_list path = { 0 };
	struct node *node = start;

	for (; node && !fate_of(judge, node); node = node->next) {
		map_obtain_u64(&judge->fates, (uintptr_t)node, sizeof(struct fate), NULL);
		vector_push(&path, node);
	}
	/* Meeting a thread whose end is still open means that the path has come back to itself. */
	for (struct node *member = node; member && !fate_of(judge, member)->end;
	     member = member->next)
		*fate_of(judge, member) = (struct fate){ .end = node, .in_cycle = true };
	while (path.count) {
		struct node *waiter = path.items[--path.count];
		struct fate *fate = fate_of(judge, waiter);

		if (!waiter->next) {
			*fate = (struct fate){ .end = waiter, .only_joins = true };
		} else if (!fate->in_cycle) {
			const struct fate *ahead = fate_of(judge, waiter->next);

			fate->end = ahead->end;
			fate->only_joins =
				ahead->only_joins && wait_passes_time(&waiter->task->wait);
			fate_of(judge, fate->end)->is_awaited |= !fate->only_joins;
		}
	}
}

static struct finding *obtain_finding(struct judge *judge, struct finding_key key,
				      struct finding initial)
{
	bool added;
	size_t *index = map_obtain(&judge->findings, &key, sizeof(key), sizeof(*index), &added);

	if (added) {
		*index = judge->verdict->findings.count;
		vector_push(&judge->verdict->findings, initial);
	}
	return &judge->verdict->findings.items[*index];
}

static struct finding *finding_for_cycle(struct judge *judge, struct node *start)
{
	struct finding *finding =
		obtain_finding(judge, (struct finding_key){ { (uintptr_t)start } },
			       (struct finding){ .kind = FINDING_DEADLOCK });

	for (struct node *node = start; !finding->cycle.count || finding->cycle.items[0] != node;
	     node = node->next) {
		vector_push(&finding->cycle, node);
		finding->is_inferred |= node->task->wait.evidence == EVIDENCE_INFERRED;
		if (!node->is_stuck)
			finding->kind = FINDING_BLOCKED;
	}
	if (finding->kind == FINDING_DEADLOCK)
		finding->proof = finding->is_inferred ? PROOF_NO_WAKER : PROOF_CYCLE;
	return finding;
}

static bool has_no_waker(const struct node *end)
{
	return end->is_stuck && end->task->wait.owner_fate == OWNER_PRESENT;
}

/* All of one process's tasks that nobody can wake are one finding. */
static struct finding *finding_for_unwaked(struct judge *judge, const struct node *end)
{
	return obtain_finding(
		judge, (struct finding_key){ { (uintptr_t)end->process, 1 } },
		(struct finding){ .kind = FINDING_DEADLOCK, .proof = PROOF_NO_WAKER });
}

/* Whether the chain goes on past its last visible thread, to an owner that is known by id only. */
static bool has_unseen_owner(const struct node *end)
{
	const struct wait *wait = &end->task->wait;

	return node_is_held_up(end) &&
	       (wait->owner_pid || wait->owner_tid || wait->owner_fate != OWNER_PRESENT);
}

static struct finding *finding_for_end(struct judge *judge, struct node *end)
{
	const struct wait *wait = &end->task->wait;
	struct finding finding = { .kind = FINDING_BLOCKED, .end = end };
	struct finding_key key = { { (uintptr_t)end } };

	if (!has_unseen_owner(end) && fate_of(judge, end)->is_awaited) {
		finding.end_is_owner = true;
		finding.owner_pid = end->process->pid;
		finding.owner_tid = end->task->id.kind == &thread_kind ? end->task->carrier : 0;
	} else if (end->task->state == TASK_STOPPED && !has_unseen_owner(end)) {
		key = (struct finding_key){ { (uintptr_t)end->process } };
	} else if (wait->kind == WAIT_CHANNEL && !end->is_stuck && !has_unseen_owner(end)) {
		/* Tasks at one place are one finding, though each has a channel of its own. */
		key = (struct finding_key){ { (uintptr_t)end->task->trace } };
	} else {
		finding.kind = end->is_stuck ? FINDING_ABANDONED_LOCK : FINDING_BLOCKED;
		finding.proof = end->is_stuck ? PROOF_NO_WAKER : PROOF_NONE;
		finding.owner_pid = wait->owner_pid;
		finding.owner_tid = wait->owner_tid;
		key = (struct finding_key){ { wait->kind << 8 | finding.kind, wait->address,
					      (uintptr_t)wait->object, (uint32_t)wait->descriptor,
					      (uint32_t)wait->owner_pid } };
	}
	return obtain_finding(judge, key, finding);
}

/* Work has been held up since the first task began to wait; a deadlock dates from the last. */
static void note_age(struct finding *finding, const struct node *node)
{
	uint64_t age = node->task->wait.age_ns;

	if (finding->kind >= FINDING_ABANDONED_LOCK)
		finding->age_ns = MAX(finding->age_ns, age);
	else if (age)
		finding->age_ns = MIN(finding->age_ns ?: age, age);
}

static void place_thread(struct judge *judge, struct node *node, const struct fate *fate)
{
	struct node *end = fate->end;
	struct finding *finding;

	if (fate_of(judge, end)->in_cycle) {
		finding = finding_for_cycle(judge, end);
	} else if (has_no_waker(end)) {
		finding = finding_for_unwaked(judge, end);
	} else {
		if (fate->only_joins && !node_is_held_up(end))
			return;
		finding = finding_for_end(judge, end);
	}
	if (finding->end_is_owner && node == end)
		return;
	if (node == end && has_no_waker(end) && !fate->in_cycle)
		vector_push(&finding->unwaked, node);
	else if (!fate->in_cycle)
		vector_push(&finding->tasks, node);
	if (finding->kind == FINDING_DEADLOCK ? fate->in_cycle || node == end
					      : !wait_passes_time(&node->task->wait))
		note_age(finding, node);
	/* A timer that wakes a waiter to try again, as a monitor's may, is no progress. */
	/* Where its call is hidden, a thread only seems to have moved. */
	bool is_hidden = node->task->thread && node->task->thread->is_call_hidden;

	finding->is_moving |= node->motion.has_moved && !is_hidden && !node->task->wait.timed &&
			      !node->task->wait.is_retried && node->task->wait.kind != WAIT_MONITOR;
}

/* A cycle before a chain, a known culprit before an unknown one, and many waiters before few. */
static int compare_findings(const void *left, const void *right)
{
	const struct finding *a = left, *b = right;

	if (a->kind != b->kind)
		return COMPARE(a->kind, b->kind);
	if (!a->cycle.count != !b->cycle.count)
		return a->cycle.count ? -1 : 1;
	if (!a->owner_pid != !b->owner_pid)
		return a->owner_pid ? -1 : 1;
	return COMPARE(b->tasks.count, a->tasks.count);
}

static void release_finding(struct finding *finding)
{
	vector_free(&finding->cycle);
	vector_free(&finding->tasks);
	vector_free(&finding->unwaked);
}

/* Where a cycle has stopped a process, its idle threads have no waker either, which adds nothing.
 */
static bool is_aftermath(const struct verdict *verdict, const struct finding *finding)
{
	if (!finding->unwaked.count)
		return false;
	vector_each(node, &finding->unwaked)
		if (!(*node)->task->wait.idle)
			return false;
	vector_each(other, &verdict->findings) {
		const struct node *cause = other->cycle.count ? other->cycle.items[0] : other->end;

		if (other->proof && cause && cause->process == finding->unwaked.items[0]->process)
			return true;
	}
	return false;
}

/*
 * Where threads are at work, a wait that they keep passing through is just part of that work. After
 * a crash, only a deadlock is worth telling: the other threads were merely interrupted.
 */
static void drop_noise(struct verdict *verdict, bool is_busy, bool has_crashed)
{
	size_t kept = 0;

	vector_each(finding, &verdict->findings)
		if (is_aftermath(verdict, finding))
			finding->proof = PROOF_NONE;
	vector_each(finding, &verdict->findings) {
		if (finding->kind >= FINDING_BLOCKED
			    ? has_crashed || (is_busy && finding->is_moving)
			    : !finding->proof)
			release_finding(finding);
		else
			verdict->findings.items[kept++] = *finding;
	}
	verdict->findings.count = kept;
}

static enum verdict_kind weigh(const struct verdict *verdict, bool has_crashed)
{
	static const enum verdict_kind kinds[] = {
		[FINDING_DEADLOCK] = VERDICT_DEADLOCK, [FINDING_ABANDONED_LOCK] = VERDICT_DEADLOCK,
		[FINDING_BLOCKED] = VERDICT_BLOCKED,   [FINDING_STARVED] = VERDICT_BLOCKED,
		[FINDING_LEAK] = VERDICT_BLOCKED,      [FINDING_BUSY] = VERDICT_BUSY,
	};

	if (has_crashed || (verdict->crash && !verdict->findings.count))
		return VERDICT_CRASH;
	if (verdict->findings.count)
		return kinds[verdict->findings.items[0].kind];
	return verdict->blind_spots.count ? VERDICT_UNKNOWN : VERDICT_IDLE;
}

/* Whether threads wait, with no timeout, on a lock that may close a cycle unseen. */
static bool may_hide_cycle(const struct verdict *verdict)
{
	size_t waits = 0;

	vector_each(finding, &verdict->findings)
		if (finding->end && !finding->is_moving && !finding->end->task->wait.timed &&
		    !finding->end->task->wait.stalled_loop &&
		    !finding->end->task->wait.is_retried &&
		    wait_owner_is_unknown(&finding->end->task->wait))
			waits += 1 + finding->end_is_owner;
	return verdict->kind == VERDICT_BLOCKED && waits > 1;
}

static void add_relative(struct family *family, struct map *seen,
			 const struct scene_process *process)
{
	bool added = false;

	if (process && process->look)
		map_obtain_u64(seen, (uintptr_t)process, 0, &added);
	if (added)
		vector_push(family, process);
}

/* The subject, the descendants that it waits for, and the workers whose connections wait. */
static void list_family(const struct scene *scene, const struct scene_process *subject,
			struct family *family)
{
	SCOPED(map_free) struct map seen = { 0 };

	add_relative(family, &seen, subject);
	for (size_t p = 0; p < family->count; p++) {
		const struct scene_process *parent = family->items[p];

		vector_each(node, &parent->nodes) {
			const struct wakers *children = node->task->wait.wakers;

			for (size_t i = 0; i < node_count_children(node); i++)
				add_relative(family, &seen,
					     scene_process(scene, (pid_t)children->ids[i].pid));
		}
		if (listeners_find_backlog(&parent->listeners))
			vector_each(process, &scene->processes)
				if ((*process)->master == parent)
					add_relative(family, &seen, *process);
	}
}

/* Gives whether any task is at work. */
static bool find_causes(struct judge *judge, const struct family *family)
{
	struct finding busy = { .kind = FINDING_BUSY }, starved = { .kind = FINDING_STARVED };

	vector_each(process, family) {
		leaks_find(&judge->leaks, *process);
		vector_each(node, &(*process)->nodes) {
			if (map_find_u64(&judge->leaks.members, (uintptr_t)node))
				continue;
			if (node_is_held_up(node))
				trace_chain(judge, node);
			else if (node->motion.is_starved)
				vector_push(&starved.tasks, node);
			else if (node->motion.is_busy)
				vector_push(&busy.tasks, node);
		}
	}
	map_each(struct fate, fate, &judge->fates)
		if (node_is_held_up(node_of(fate)))
			place_thread(judge, node_of(fate), fate);
	if (busy.tasks.count)
		vector_push(&judge->verdict->findings, busy);
	if (starved.tasks.count)
		vector_push(&judge->verdict->findings, starved);
	return busy.tasks.count || starved.tasks.count;
}

static bool only_supervises(const struct scene_process *process)
{
	vector_each(node, &process->nodes)
		if (node->task->wait.kind != WAIT_SIGNAL && node->task->wait.kind != WAIT_CHILD)
			return false;
	return true;
}

/* Lists the threads that could accept, and names their process if there is just one. */
static void list_acceptors(const struct family *family, const struct scene_process *holder,
			   struct finding *finding)
{
	bool has_workers = false;
	size_t count = 0;

	vector_each(process, family)
		has_workers |= (*process)->master == holder;
	vector_each(process, family) {
		if (*process == holder ? has_workers && only_supervises(holder)
				       : (*process)->master != holder)
			continue;
		finding->owner_pid = count++ ? 0 : (*process)->pid;
		vector_each(node, &(*process)->nodes)
			if (node->task->thread && !node_has_ended(node))
				vector_push(&finding->tasks, node);
	}
}

/* Beside a cause, a backlog is only its symptom. */
static void find_backlog(struct verdict *verdict, const struct family *family)
{
	vector_each(finding, &verdict->findings)
		if (finding->kind < FINDING_BUSY)
			return;
	vector_each(process, family) {
		struct finding finding = { .kind = FINDING_BLOCKED,
					   .listener =
						   listeners_find_backlog(&(*process)->listeners),
					   .age_ns = verdict->scene->lasting_ns };

		if (!finding.listener || (*process)->is_backlog_young)
			continue;
		list_acceptors(family, *process, &finding);
		vector_push(&verdict->findings, finding);
		return;
	}
}

static void find_blind_spots(struct verdict *verdict, const struct family *family)
{
	vector_each(process, family)
		if ((*process)->look->blind_spot.code)
			vector_push(&verdict->blind_spots, (*process)->look->blind_spot);
	if (verdict->scene->cut_short)
		vector_push(&verdict->blind_spots,
			    (struct warning){ warning_code_name(WARNING_TIMEOUT),
					      "the look was cut short" });
}

/* A program that handles faults as part of its work passes through its handler, and leaves it. */
static bool is_passing_fault(const struct scene *scene, const struct crash *crash)
{
	const struct node *node = scene_node(scene, crash->task->id);
	const struct frame *steady = node->motion.steady.frame;

	return crash->may_return &&
	       !(steady && steady < crash->task->trace->frames.items + crash->fault_frame);
}

struct verdict *verdict_reach(const struct scene *scene, const struct scene_process *subject,
			      struct crash *crash)
{
	struct verdict *verdict = xmalloc(sizeof(*verdict));
	struct judge judge = { .verdict = verdict };
	SCOPED(vector_drop) struct family family = { 0 };

	if (crash && is_passing_fault(scene, crash))
		crash_free(TAKE(crash));

	bool has_crashed = crash && !crash_was_requested(crash);

	*verdict = (struct verdict){ .crash = crash, .scene = scene, .subject = subject };
	list_family(scene, subject, &family);
	drop_noise(verdict, find_causes(&judge, &family), has_crashed);
	if (!has_crashed)
		find_backlog(verdict, &family);
	vector_each(leak, &judge.leaks.findings)
		if (has_crashed && !leak->proof)
			release_finding(leak);
		else
			vector_push(&verdict->findings, *leak);
	find_blind_spots(verdict, &family);
	vector_sort(&verdict->findings, compare_findings);
	verdict->kind = weigh(verdict, has_crashed);
	verdict->may_hide_cycle = may_hide_cycle(verdict);
	map_free(&judge.fates);
	map_free(&judge.findings);
	vector_free(&judge.leaks.findings);
	map_free(&judge.leaks.members);
	return verdict;
}

void verdict_free(struct verdict *verdict)
{
	if (!verdict)
		return;
	vector_each(finding, &verdict->findings)
		release_finding(finding);
	vector_free(&verdict->findings);
	vector_free(&verdict->blind_spots);
	crash_free(verdict->crash);
	free(verdict);
}
