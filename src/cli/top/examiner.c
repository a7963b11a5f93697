/* Verdicts for the board, at a bounded cost. */
#include "cli/top/examiner.h"

#include "cli/many/crowd.h"
#include "cli/watchdog.h"

#include <time.h>

/* Routine verdicts may take 1/50 of a CPU, and urgent ones 1/8. */
#define ROUTINE_PART 50
#define URGENT_PART 8
/* No key is read meanwhile, so routine verdicts may also take only 1/10 of the time.
 */
#define ROUTINE_WALL_PART 10

static uint64_t own_cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * NS_PER_S + (uint64_t)used.tv_nsec;
}

/* The sampler has already given every other warning about these processes. */
static void pass_on_harm(struct session *session, const struct warnings *warnings)
{
	vector_each(warning, &warnings->list)
		if (warning_is_about_harm(warning))
			warnings_repeat(&session->warnings, *warning);
}

static void judge(struct examiner *examiner, struct board *board, struct session *quiet,
		  struct roster *roster)
{
	struct target_context context = session_target_context(quiet);
	SCOPED(crowd_release) struct crowd crowd = { 0 };
	SCOPED(scene_release) struct scene scene = { 0 };

	crowd_look(quiet, roster, &examiner->options, &crowd);
	watchdog_guard_one_of_many(0, DEADLINE_NEVER);
	crowd_gather(&crowd, &examiner->options, &context, &scene);
	vector_each(entry, &roster->entries)
		board_note_attempt(board, entry->pid);
	vector_each(process, &scene.processes) {
		if (!(*process)->is_subject)
			continue;

		SCOPED(verdict_drop)
		struct verdict *verdict = verdict_reach(&scene, *process, NULL);

		board_take_verdict(board, verdict);
	}
}

void examiner_run(struct examiner *examiner, struct board *board)
{
	uint64_t start = clock_now(), cpu_before = own_cpu_ns();
	bool is_first = !examiner->routine_due, is_routine = start >= examiner->routine_due;
	SCOPED(vector_drop) struct tid_list pids = { 0 };
	SCOPED(roster_release) struct roster roster = { 0 };

	if (is_routine || start >= examiner->urgent_due)
		board_list_due(board, !is_routine, &pids);
	if (!pids.count)
		return;
	vector_each(pid, &pids)
		vector_push(&roster.entries,
			    (struct roster_entry){ .pid = *pid, .origin = ORIGIN_FOUND });

	/* It has no timeout, which Ctrl-Z would run into, and what it prints goes nowhere. */
	FILE *nowhere = fopencookie(NULL, "w", (cookie_io_functions_t){ 0 });
	struct session quiet = { .out.file = nowhere,
				 .err.file = nowhere,
				 .modules = examiner->session->modules,
				 .deadline = DEADLINE_NEVER,
				 .has_timeout = true };

	if (!nowhere)
		xmalloc_failed(0);
	judge(examiner, board, &quiet, &roster);
	pass_on_harm(examiner->session, &quiet.warnings);
	warnings_clear(&quiet.warnings);
	fclose(nowhere);

	uint64_t now = clock_now(), cost = own_cpu_ns() - cpu_before;

	/* The first is of every process, and says little of what the next will cost. */
	if (is_routine)
		examiner->routine_due = now + (is_first ? URGENT_PART * cost
							: MAX(ROUTINE_PART * cost,
							      ROUTINE_WALL_PART * (now - start)));
	else
		examiner->urgent_due = now + URGENT_PART * cost;
}
