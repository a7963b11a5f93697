/* The verdict, on scenes that are built by hand. */
#include "analysis/verdict/verdict.h"
#include "base/json.h"
#include "output/report/stall.h"
#include "output/verdict/words.h"
#include "stage.h"

#define RUNS ((struct wait){ .kind = WAIT_NONE })
#define POLLS ((struct wait){ .kind = WAIT_POLL, .idle = true })
#define READS ((struct wait){ .kind = WAIT_SOCKET, .access = ACCESS_READ })
#define JOINS(tid) ((struct wait){ .kind = WAIT_JOIN, .owner_pid = 1, .owner_tid = (tid) })
#define HELD_BY(tid) wait_for_mutex(0x1000 + (tid), 1, tid)

struct trial {
	struct stage stage;
	struct verdict *verdict;
	const struct finding *first;
};

static void trial_release(struct trial *trial)
{
	verdict_free(trial->verdict);
	stage_release(&trial->stage);
}

static void conclude(struct trial *trial)
{
	stage_solve(&trial->stage);
	trial->verdict =
		verdict_reach(&trial->stage.scene, trial->stage.scene.processes.items[0], NULL);
	trial->first = trial->verdict->findings.items;
}

/* Threads 1, 2 and so on have these waits. */
static void cast(struct trial *trial, const struct wait *waits, size_t count)
{
	for (size_t i = 0; i < count; i++)
		stage_add(&trial->stage, thread_id(1, (pid_t)i + 1), waits[i]);
	stage_link(&trial->stage);
}

#define CAST(...)                                         \
	SCOPED(trial_release) struct trial trial = { 0 }; \
	const struct wait waits[] = { __VA_ARGS__ };      \
	cast(&trial, waits, ARRAY_SIZE(waits))
#define TRY(...)           \
	CAST(__VA_ARGS__); \
	conclude(&trial)

static struct node *thread(struct trial *trial, pid_t tid)
{
	return scene_node(&trial->stage.scene, thread_id(1, tid));
}

static void a_cycle_is_a_deadlock_with_a_queue_behind_it(UNUSED void **state)
{
	TRY(JOINS(2), HELD_BY(3), HELD_BY(2), POLLS);
	assert_int_equal(trial.verdict->kind, VERDICT_DEADLOCK);
	assert_int_equal(trial.verdict->findings.count, 1);
	assert_int_equal(trial.first->cycle.count, 2);
	assert_int_equal(trial.first->tasks.count, 1);
	assert_ptr_equal(trial.first->tasks.items[0], thread(&trial, 1));
}

static void a_cycle_with_a_timeout_is_only_blocked(UNUSED void **state)
{
	CAST(HELD_BY(2), HELD_BY(1));
	thread(&trial, 2)->task->wait.timed = true;
	conclude(&trial);
	assert_int_equal(trial.verdict->kind, VERDICT_BLOCKED);
	assert_int_equal(trial.first->cycle.count, 2);
}

static void a_cycle_that_would_not_hold_still_is_no_deadlock(UNUSED void **state)
{
	CAST(HELD_BY(2), HELD_BY(1));
	thread(&trial, 2)->is_unproved = true;
	conclude(&trial);
	assert_int_equal(trial.verdict->kind, VERDICT_BLOCKED);
}

static void a_lock_whose_owner_has_exited_is_a_deadlock(UNUSED void **state)
{
	CAST(HELD_BY(9), POLLS);
	thread(&trial, 1)->task->wait.owner_fate = OWNER_EXITED;
	conclude(&trial);
	assert_int_equal(trial.verdict->kind, VERDICT_DEADLOCK);
	assert_int_equal(trial.first->kind, FINDING_ABANDONED_LOCK);
}

static void a_chain_is_blamed_on_its_end(UNUSED void **state)
{
	TRY(HELD_BY(2), HELD_BY(3), READS);
	assert_int_equal(trial.verdict->kind, VERDICT_BLOCKED);
	assert_int_equal(trial.verdict->findings.count, 1);
	assert_int_equal(trial.first->owner_tid, 3);
	assert_int_equal(trial.first->tasks.count, 2);
}

static void joining_a_thread_that_waits_for_work_is_idle(UNUSED void **state)
{
	TRY(JOINS(2), POLLS);
	assert_int_equal(trial.verdict->kind, VERDICT_IDLE);
}

static void joining_a_thread_that_works_is_busy(UNUSED void **state)
{
	TRY(JOINS(2), RUNS);
	assert_int_equal(trial.verdict->kind, VERDICT_BUSY);
}

static void a_lock_that_busy_threads_keep_passing_is_part_of_their_work(UNUSED void **state)
{
	CAST(HELD_BY(2), RUNS);
	thread(&trial, 1)->motion.has_moved = true;
	conclude(&trial);
	assert_int_equal(trial.verdict->kind, VERDICT_BUSY);
}

#define AWAITS_WORK ((struct wait){ .kind = WAIT_CONDVAR, .idle = true, .is_private = true })

static void private_waits_have_no_waker_once_every_thread_is_in_one(UNUSED void **state)
{
	TRY(JOINS(2), AWAITS_WORK);
	assert_int_equal(trial.first->proof, PROOF_NO_WAKER);
	assert_ptr_equal(trial.first->unwaked.items[0], thread(&trial, 2));
	assert_ptr_equal(trial.first->tasks.items[0], thread(&trial, 1));
}

static void idle_threads_beside_a_cycle_are_no_second_finding(UNUSED void **state)
{
	TRY(HELD_BY(2), HELD_BY(1), AWAITS_WORK);
	assert_int_equal(trial.verdict->findings.count, 1);
	assert_int_equal(trial.first->proof, PROOF_CYCLE);
}

static void a_cycle_that_rests_on_a_probable_owner_is_only_blocked(UNUSED void **state)
{
	CAST(HELD_BY(2), HELD_BY(1), POLLS);
	thread(&trial, 1)->task->wait.evidence = EVIDENCE_INFERRED;
	conclude(&trial);
	assert_int_equal(trial.verdict->kind, VERDICT_BLOCKED);
	assert_true(trial.first->is_inferred);
}

static void a_chain_through_a_probable_owner_says_so(UNUSED void **state)
{
	CAST(HELD_BY(2), HELD_BY(3), READS, HELD_BY(2));
	thread(&trial, 2)->task->wait.evidence = EVIDENCE_INFERRED;
	conclude(&trial);

	SCOPED(memory_drop) char *summary = verdict_summary(trial.verdict);

	assert_non_null(strstr(summary, "at the probable end of the chain, "));
}

static void a_stall_behind_a_probable_owner_says_so(UNUSED void **state)
{
	CAST(HELD_BY(2), READS);
	struct task *waiter = thread(&trial, 1)->task;

	waiter->wait.evidence = EVIDENCE_INFERRED;

	json_auto_t *event = stall_start_json(&(struct stall_account){
		.id = waiter->id,
		.name = "",
		.wait = &waiter->wait,
		.stalled = { trial.stage.looks, waiter },
		.holder = { trial.stage.looks, thread(&trial, 2)->task } });

	assert_non_null(strstr(member_text(event, "summary"), "it is probably held up by 2"));
}

static void a_blind_spot_keeps_a_process_from_being_idle(UNUSED void **state)
{
	CAST(POLLS);
	trial.stage.looks[0].blind_spot = (struct warning){ "unknown-runtime", "" };
	conclude(&trial);
	assert_int_equal(trial.verdict->kind, VERDICT_UNKNOWN);
}

static void a_cycle_may_run_through_tasks_that_are_no_threads(UNUSED void **state)
{
	static const struct task_kind fibre = { "fibre", "fibre", "fibres" };
	SCOPED(trial_release) struct trial trial = { 0 };
	struct wait for_fibre = { .kind = WAIT_MUTEX,
				  .owner_pid = 1,
				  .owner_task = { &fibre, 1, 1 } };

	stage_add(&trial.stage, thread_id(1, 1), for_fibre);
	stage_add(&trial.stage, for_fibre.owner_task, HELD_BY(1));
	stage_link(&trial.stage);
	conclude(&trial);
	assert_int_equal(trial.verdict->kind, VERDICT_DEADLOCK);
	assert_int_equal(trial.first->cycle.count, 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_cycle_is_a_deadlock_with_a_queue_behind_it),
		cmocka_unit_test(a_cycle_with_a_timeout_is_only_blocked),
		cmocka_unit_test(a_cycle_that_would_not_hold_still_is_no_deadlock),
		cmocka_unit_test(a_lock_whose_owner_has_exited_is_a_deadlock),
		cmocka_unit_test(a_chain_is_blamed_on_its_end),
		cmocka_unit_test(joining_a_thread_that_waits_for_work_is_idle),
		cmocka_unit_test(joining_a_thread_that_works_is_busy),
		cmocka_unit_test(a_lock_that_busy_threads_keep_passing_is_part_of_their_work),
		cmocka_unit_test(private_waits_have_no_waker_once_every_thread_is_in_one),
		cmocka_unit_test(idle_threads_beside_a_cycle_are_no_second_finding),
		cmocka_unit_test(a_cycle_that_rests_on_a_probable_owner_is_only_blocked),
		cmocka_unit_test(a_chain_through_a_probable_owner_says_so),
		cmocka_unit_test(a_stall_behind_a_probable_owner_says_so),
		cmocka_unit_test(a_blind_spot_keeps_a_process_from_being_idle),
		cmocka_unit_test(a_cycle_may_run_through_tasks_that_are_no_threads),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
