/* Which waits have lasted as long as --for asks: by their ages, or else by watching.
 */
#include "inspect/scene/gathering.h"

#include "base/duration.h"

#define ROUNDS 20
#define ROUND_MAX_NS (100 * NS_PER_MS)
/* Waking only to wait again takes less of a CPU than this. */
#define RETRYING_PERCENT 1
#define WORKING_PERCENT 2

/* A task that is held up or busy, and has not yet been so for long enough. */
struct candidate {
	struct node *node;
	struct thread_snapshot peek;
	struct run_token first;
	uint64_t progress;
	uint64_t age_ns; /* when the watching began */
};

struct vigil {
	struct gathering *gathering;
	uint64_t wanted_ns, start, last_round;
	VECTOR(struct candidate) candidates;
};

static uint64_t demand(struct run_token token)
{
	return token.cpu_ns + token.ready_ns;
}

static bool keeps_busy(const struct vigil *vigil, struct candidate *candidate)
{
	struct motion *motion = &candidate->node->motion;
	uint64_t before = demand(candidate->peek.token), now = clock_now();

	thread_peek(node_target(candidate->node), &candidate->peek);
	if (motion->is_starved && now - vigil->start >= vigil->wanted_ns) {
		motion->cpu_percent =
			(unsigned)(100 * (candidate->peek.token.cpu_ns - candidate->first.cpu_ns) /
				   (now - vigil->start));
		motion->is_starved = motion_is_short_of_cpu(motion, candidate->node->process);
	}
	return !candidate->peek.gone && (candidate->peek.state == THREAD_RUNNING ||
					 100 * (demand(candidate->peek.token) - before) >=
						 WORKING_PERCENT * (now - vigil->last_round));
}

static bool has_same_owner(const struct node *node)
{
	const struct wait *was = &node->task->wait;
	SCOPED(wait_decoder_drop)
	struct wait_decoder *decoder =
		wait_decoder_new(node->process->inspector->runtimes, SYMBOLS_NONE);

	wait_decoder_begin(decoder);

	struct wait now = wait_decode(decoder, node->task);

	return now.kind == was->kind && wait_owner(&now).number == wait_owner(was).number;
}

/* Any other wait that has ended is over, even if the next one is just like it. */
static bool is_retrying(const struct vigil *vigil, struct candidate *candidate)
{
	const struct node *node = candidate->node;
	const struct wait *wait = &node->task->wait;
	struct thread_snapshot *peek = &candidate->peek;
	bool is_owned = wait_is_lock(wait) && wait_kinds[wait->kind].is_in_memory &&
			wait_owner(wait).number;

	if (!is_owned && !wait->is_retried)
		return false;
	thread_peek(node_target(node), peek);
	return !peek->gone &&
	       (peek->state == THREAD_RUNNING ||
		same_sleep(node_target(node)->info.arch, node->task->thread, peek)) &&
	       100 * (peek->token.cpu_ns - candidate->first.cpu_ns) <=
		       RETRYING_PERCENT * MAX(clock_now() - vigil->start, ROUND_MAX_NS) &&
	       (!is_owned || has_same_owner(node));
}

static bool goes_on(const struct vigil *vigil, struct candidate *candidate)
{
	const struct node *node = candidate->node;

	if (!node->task->thread)
		return candidate->progress && runtimes_progress(node->process->inspector->runtimes,
								node->task) == candidate->progress;
	if (node->motion.is_busy)
		return keeps_busy(vigil, candidate);
	if (candidate->peek.state != THREAD_RUNNING &&
	    !target_has_run(node_target(node), &candidate->peek))
		return true;
	return is_retrying(vigil, candidate);
}

static void let_pass(struct node *node)
{
	node->is_passing = true;
	node->motion.is_busy = node->motion.is_starved = false;
	node->next = NULL;
}

static void add_candidate(struct vigil *vigil, struct node *node)
{
	const struct task *task = node->task;
	struct candidate candidate = { .node = node, .peek.tid = task->carrier };

	if (task->thread)
		thread_peek(node_target(node), &candidate.peek);
	else
		candidate.progress = runtimes_progress(node->process->inspector->runtimes, task);
	candidate.first = candidate.peek.token;
	/* If it has run since the look, its age is that of an earlier wait. */
	if (!node->motion.is_busy &&
	    !(task->thread && target_has_run(node_target(node), task->thread)))
		candidate.age_ns = task->wait.age_ns;
	vector_push(&vigil->candidates, candidate);
	if (task->thread && !node->motion.is_busy && candidate.peek.state != THREAD_RUNNING &&
	    task->state != TASK_STOPPED && task->thread->call.active &&
	    !same_sleep(node_target(node)->info.arch, task->thread, &candidate.peek)) {
		snapshot_release(&vigil->candidates.items[--vigil->candidates.count].peek);
		let_pass(node);
	}
}

static bool is_answer(const struct vigil *vigil, const struct node *node)
{
	return node->is_stuck || (node_is_held_up(node) && !wait_passes_time(&node->task->wait) &&
				  node->task->wait.age_ns >= vigil->wanted_ns);
}

/* Drops those that have ended. True once one has lasted long enough to be the answer. */
static bool take_round(struct vigil *vigil)
{
	uint64_t elapsed = clock_now() - vigil->start;
	bool is_settled = false;
	size_t kept = 0;

	scene_see_afresh(vigil->gathering->scene);
	vector_each(candidate, &vigil->candidates) {
		struct node *node = candidate->node;

		if (!goes_on(vigil, candidate)) {
			snapshot_release(&candidate->peek);
			let_pass(node);
			continue;
		}
		if (!node->motion.is_busy)
			node->task->wait.age_ns = candidate->age_ns + elapsed;
		is_settled |= is_answer(vigil, node);
		vigil->candidates.items[kept++] = *candidate;
	}
	vigil->candidates.count = kept;
	vigil->last_round = clock_now();
	return is_settled;
}

static bool is_worth_watching(const struct vigil *vigil, bool has_backlog)
{
	vector_each(candidate, &vigil->candidates)
		if (candidate->node->motion.is_busy ||
		    !wait_passes_time(&candidate->node->task->wait))
			return true;
	return has_backlog;
}

/* A core can't be watched, so there a wait counts unless it is known to be young. */
static bool find_candidates(struct vigil *vigil)
{
	bool is_settled = false;

	scene_see_afresh(vigil->gathering->scene);
	vector_each(process, &vigil->gathering->scene->processes)
		vector_each(node, &(*process)->nodes) {
			uint64_t age = node->task->wait.age_ns;

			if (!node->is_linked || !(node->motion.is_busy || node_is_held_up(node)))
				continue;
			if (is_answer(vigil, node))
				is_settled |= (*process)->is_subject;
			else if (!node->motion.is_busy && age >= vigil->wanted_ns)
				continue;
			else if (target_is_live(node_target(node)))
				add_candidate(vigil, node);
			else if (age)
				let_pass(node);
		}
	return is_settled;
}

static size_t count_subjects(const struct scene *scene)
{
	size_t count = 0;

	vector_each(process, &scene->processes)
		count += (*process)->is_subject;
	return count;
}

void gathering_keep_lasting(struct gathering *gathering, uint64_t wanted_ns)
{
	struct vigil vigil = { .gathering = gathering, .wanted_ns = wanted_ns };
	/* One process's answer says nothing of another's. */
	bool may_settle = count_subjects(gathering->scene) == 1;
	bool is_settled = find_candidates(&vigil) && may_settle,
	     has_backlog = gathering_check_backlogs(gathering);
	uint64_t end = clock_now() + wanted_ns;

	vigil.start = vigil.last_round = end - wanted_ns;
	while (!is_settled && vigil.last_round < end && is_worth_watching(&vigil, has_backlog) &&
	       !gathering_is_late(gathering)) {
		clock_sleep_until(MIN(end, clock_now() + MIN(wanted_ns / ROUNDS, ROUND_MAX_NS)));
		is_settled = take_round(&vigil) && may_settle;
		has_backlog = has_backlog && gathering_check_backlogs(gathering);
	}
	vector_each(candidate, &vigil.candidates) {
		struct node *node = candidate->node;

		snapshot_release(&candidate->peek);
		if (node->motion.is_busy ? vigil.last_round < end && !is_settled
					 : node->task->wait.age_ns < wanted_ns)
			let_pass(node);
	}
	vector_free(&vigil.candidates);
	vector_each(process, &gathering->scene->processes)
		(*process)->is_backlog_young = vigil.last_round < end && (*process)->look &&
					       target_is_live((*process)->inspector->target);
}
