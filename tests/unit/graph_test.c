/* The wait-for graph: on hand-built scenes, and on random ones against a search of every subset. */
#include "stage.h"

#define SEED 20261229
#define SCENES 3000
#define TASKS_PER_PROCESS 3
#define TASKS (STAGE_PROCESSES * TASKS_PER_PROCESS)
#define WAKERS_MAX 3

static bool is_stuck(const struct stage *stage, pid_t pid, pid_t tid)
{
	return scene_node(&stage->scene, thread_id(pid, tid))->is_stuck;
}

static struct wait wait_on_pipe(struct stage *stage, pid_t peer)
{
	struct task_id id = process_id(peer);

	return (struct wait){ .kind = WAIT_PIPE,
			      .wakers = wakers_intern(&stage->strings, &id, 1, false) };
}

static void a_pipe_closes_a_cycle_only_if_no_thread_of_its_peer_can_act(UNUSED void **state)
{
	for (int has_free_thread = 0; has_free_thread <= 1; has_free_thread++) {
		SCOPED(stage_release) struct stage stage = { 0 };

		stage_add(&stage, thread_id(1, 10), wait_on_pipe(&stage, 2));
		stage_add(&stage, thread_id(2, 20), wait_on_pipe(&stage, 1));
		if (has_free_thread)
			stage_add(&stage, thread_id(2, 21),
				  (struct wait){ WAIT_SLEEP, .timed = true });
		stage_link(&stage);
		stage_solve(&stage);
		assert_int_equal(is_stuck(&stage, 1, 10), !has_free_thread);
		assert_int_equal(is_stuck(&stage, 2, 20), !has_free_thread);
	}
}

static void a_long_chain_is_freed_from_its_far_end(UNUSED void **state)
{
	enum { LENGTH = 100000 };
	SCOPED(stage_release) struct stage stage = { 0 };

	for (pid_t tid = 1; tid < LENGTH; tid++)
		stage_add(&stage, thread_id(1, tid), wait_for_mutex((uint64_t)tid, 1, tid + 1));
	stage_add(&stage, thread_id(1, LENGTH), (struct wait){ 0 });
	stage_link(&stage);
	stage_solve(&stage);
	assert_int_equal(stage.scene.processes.items[0]->unstuck, LENGTH);
}

/* What a random task is, apart from how a scene holds it. Tasks and processes go by index. */
struct plan {
	bool can_go_on; /* whatever the others do */
	bool has_ended, owner_is_gone, needs_all;
	bool is_private, only_by_process; /* the second: its wakers tell nothing */
	unsigned count;
	struct {
		bool is_process;
		unsigned index;
	} wakers[WAKERS_MAX];
};

static unsigned pick(unsigned *seed, unsigned limit)
{
	return (unsigned)rand_r(seed) % limit;
}

static struct task_id id_of(unsigned index)
{
	return thread_id((pid_t)(index / TASKS_PER_PROCESS + 1), (pid_t)(100 + index));
}

static struct wait make_wait(struct stage *stage, struct plan *plan, unsigned *seed)
{
	struct wait wait = { .kind = WAIT_MUTEX };
	struct task_id ids[WAKERS_MAX];
	bool is_list = pick(seed, 2);

	*plan = (struct plan){ .count = is_list ? pick(seed, WAKERS_MAX + 1) : 1,
			       .needs_all = is_list && pick(seed, 2),
			       .has_ended = !pick(seed, 12),
			       .owner_is_gone = !is_list && !pick(seed, 12) };
	for (unsigned i = 0; i < plan->count; i++) {
		bool is_process = plan->wakers[i].is_process = is_list && !pick(seed, 3);
		unsigned index = plan->wakers[i].index =
			pick(seed, is_process ? STAGE_PROCESSES : TASKS);

		ids[i] = is_process ? process_id((pid_t)index + 1) : id_of(index);
	}
	if (is_list)
		wait.wakers = wakers_intern(&stage->strings, ids, plan->count, plan->needs_all);
	else
		wait = wait_for_mutex(1, (pid_t)ids[0].pid, (pid_t)ids[0].number);
	wait.owner_fate = plan->owner_is_gone ? OWNER_EXITED : OWNER_PRESENT;
	wait.timed = !pick(seed, 20);
	wait.is_open = !pick(seed, 30);
	wait.evidence = pick(seed, 30) ? EVIDENCE_RECORDED : EVIDENCE_INFERRED;
	wait.is_private = plan->is_private = pick(seed, 2);
	wait.idle = !pick(seed, 10);
	plan->can_go_on = wait.timed;
	plan->only_by_process = wait.idle || wait.is_open || wait.evidence == EVIDENCE_INFERRED;
	return wait;
}

static bool waker_is_in(const struct plan *plans, unsigned set, bool is_process, unsigned index)
{
	if (!is_process)
		return set >> index & 1;
	for (unsigned i = index * TASKS_PER_PROCESS; i < (index + 1) * TASKS_PER_PROCESS; i++)
		if (!(set >> i & 1) && !plans[i].has_ended)
			return false;
	return true;
}

/* Whether each member of the set would wait for ever if all the others did. */
static bool holds_itself_up(const struct plan *plans, unsigned set)
{
	for (unsigned i = 0; i < TASKS; i++) {
		const struct plan *plan = &plans[i];
		unsigned inside = 0;

		if (!(set >> i & 1))
			continue;
		for (unsigned w = 0; w < plan->count; w++)
			inside += waker_is_in(plans, set, plan->wakers[w].is_process,
					      plan->wakers[w].index);

		bool has_no_waker =
			plan->is_private && waker_is_in(plans, set, true, i / TASKS_PER_PROCESS);
		bool awaits_stuck = !plan->only_by_process &&
				    (plan->owner_is_gone ||
				     (inside && (plan->needs_all || inside == plan->count)));

		if (plan->can_go_on || plan->has_ended || !(has_no_waker || awaits_stuck))
			return false;
	}
	return true;
}

static void the_stuck_are_the_union_of_all_sets_that_hold_themselves_up(UNUSED void **state)
{
	unsigned seed = SEED, mixed = 0;

	for (int round = 0; round < SCENES; round++) {
		SCOPED(stage_release) struct stage stage = { 0 };
		struct plan plans[TASKS];
		unsigned expected = 0, found = 0;

		for (unsigned i = 0; i < TASKS; i++) {
			stage_add(&stage, id_of(i), make_wait(&stage, &plans[i], &seed));
			if (plans[i].has_ended)
				vector_last(&stage.looks[i / TASKS_PER_PROCESS].tasks)->state =
					TASK_ENDED;
		}
		for (unsigned set = 0; set < 1U << TASKS; set++)
			expected |= holds_itself_up(plans, set) ? set : 0;
		stage_link(&stage);
		stage_solve(&stage);
		for (unsigned i = 0; i < TASKS; i++)
			found |= (unsigned)scene_node(&stage.scene, id_of(i))->is_stuck << i;
		if (found != expected)
			fail_msg("scene %d: found %#x, expected %#x", round, found, expected);
		mixed += expected != 0;
	}
	/* Both answers must be common for the comparison to mean anything. */
	assert_in_range(mixed, SCENES / 10, SCENES * 9 / 10);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_pipe_closes_a_cycle_only_if_no_thread_of_its_peer_can_act),
		cmocka_unit_test(a_long_chain_is_freed_from_its_far_end),
		cmocka_unit_test(the_stuck_are_the_union_of_all_sets_that_hold_themselves_up),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
