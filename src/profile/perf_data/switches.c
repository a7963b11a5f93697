/* Each thread's state between its context switches. */
#include "profile/perf_data/switches.h"

static void enter(struct recorded_thread *thread, uint64_t time, enum activity activity,
		  const struct profile_stack *stack)
{
	thread->life = LIFE_KNOWN;
	thread->since = MAX(thread->since, time);
	thread->activity = activity;
	thread->stack = stack;
	thread->stack_at_switch = NULL;
}

static void add_span_until(struct tasks *tasks, struct recorded_thread *thread, uint64_t time)
{
	/* Thread 0 stands for a CPU with nothing to do, and -1 for a thread that is gone. */
	if (thread->life != LIFE_KNOWN || time <= thread->since || thread->tid <= 0 ||
	    !profile_facts(tasks->profile)->has_states)
		return;
	profile_add_span(tasks->profile, &(struct profile_span){
						 .thread = tasks_shown_thread(tasks, thread),
						 .start = thread->since,
						 .duration = time - thread->since,
						 .activity = thread->activity,
						 .stack = thread->stack,
					 });
	thread->since = time;
}

void switches_start(struct recorded_thread *thread, uint64_t time)
{
	enter(thread, time, ACTIVITY_READY, NULL);
}

void switches_see_running(struct recorded_thread *thread)
{
	/* Had it been switched in since the start, a record would have said so. */
	if (thread->life == LIFE_UNSEEN)
		enter(thread, 0, ACTIVITY_ON_CPU, NULL);
}

void switches_add(struct tasks *tasks, struct recorded_thread *thread, uint64_t time,
		  enum perf_switch kind)
{
	bool goes_in = kind == SWITCH_IN;

	if (thread->life == LIFE_OVER)
		return;
	if (thread->life == LIFE_UNSEEN)
		enter(thread, 0, goes_in ? ACTIVITY_ASLEEP : ACTIVITY_ON_CPU, NULL);
	/* Two switches the same way have lost one between them, and that time is left out. */
	if (goes_in != (thread->activity == ACTIVITY_ON_CPU))
		add_span_until(tasks, thread, time);
	if (goes_in)
		enter(thread, time, ACTIVITY_ON_CPU, NULL);
	else
		enter(thread, time, kind == SWITCH_PREEMPTED ? ACTIVITY_READY : ACTIVITY_ASLEEP,
		      thread->stack_at_switch);
}

void switches_end(struct tasks *tasks, struct recorded_thread *thread, uint64_t time)
{
	add_span_until(tasks, thread, time);
	thread->life = LIFE_OVER;
}
