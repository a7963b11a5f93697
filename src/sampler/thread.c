/* One thread under the sampler: whether a tick must look at it, and booking what the look shows. */
#include "base/duration.h"
#include "base/file.h"
#include "sampler/perf_watch.h"

#include <fcntl.h>

/* A process with no more threads than this has them all watched by perf, busy or not. */
#define FEW_THREADS 16
/* More than a stop itself makes a thread wait for a CPU. */
#define QUEUED_MIN_NS (200 * NS_PER_US)
#define NAME_CHECK_MAX_NS (30 * NS_PER_S)

static int open_counters(const struct sampled_thread *thread)
{
	return run_token_open(thread->process->tasks, sampled_thread_id(thread));
}

void sampled_thread_init(struct sampled_thread *thread, struct sampled_process *process, pid_t tid)
{
	const struct sampling *sampling = process->sampling;

	*thread = (struct sampled_thread){
		.process = process,
		.look.snapshot.tid = tid,
		.ledger.interval_ns = sampling->interval_ns,
		.found_at = sampling->now,
		.is_new = true,
	};
	thread->counters_fd = open_counters(thread);
	if (thread->counters_fd >= sampling->descriptor_ceiling) {
		close(thread->counters_fd);
		thread->counters_fd = -1;
	}
}

void sampled_thread_release(struct sampled_thread *thread)
{
	perf_watch_close(thread);
	fd_drop(&thread->counters_fd);
	look_thread_release(&thread->look);
	vector_free(&thread->timeline.unwritten);
}

bool sampled_thread_read_counters(struct sampled_thread *thread)
{
	struct run_token *counters = &thread->counters;

	if (!thread->process->sampling->has_counters) {
		thread->has_run = true;
		return !thread->has_ended;
	}

	SCOPED(fd_drop) int brief = thread->counters_fd < 0 ? open_counters(thread) : -1;

	if (!run_token_read(MAX(brief, thread->counters_fd), counters))
		return false;

	/* A runnable thread's counters can stand still for milliseconds. */
	bool asleep = thread->watch ? thread->watch->ledger.open.kind == SWITCH_ASLEEP
				    : state_is_asleep(thread->ledger.seen);

	thread->has_run =
		!asleep || memcmp(counters, &thread->booked_counters, sizeof(*counters)) != 0;
	return true;
}

static uint64_t growth(uint64_t before, uint64_t after)
{
	return MAX(before, after) - before;
}

/* How long the thread had waited for a CPU when the last look stopped it, if it had to. */
static uint64_t time_queued(const struct sampled_thread *thread)
{
	const struct thread_snapshot *snapshot = &thread->look.snapshot;
	uint64_t queued = growth(snapshot->token.ready_ns, thread->counters.ready_ns);

	return snapshot->source == SOURCE_STOPPED && queued > QUEUED_MIN_NS ? queued : 0;
}

/* Books the time up to at, for a thread that has had no watch. */
static void book_sighting(struct sampled_thread *thread, struct state state, uint64_t at)
{
	const struct sampling *sampling = thread->process->sampling;
	uint64_t since = thread->is_new ? thread->process->last_exit_at : thread->ledger.seen_at;
	struct sighting sighting = {
		.previous_tick = MIN(MAX(sampling->previous_tick, since), at),
		.at = at,
		.state = state,
		.cpu_ns = growth(thread->booked_counters.cpu_ns, thread->counters.cpu_ns),
		.ready_ns = growth(thread->booked_counters.ready_ns, thread->counters.ready_ns),
		.queued_ns = state_is_asleep(state) ? 0 : time_queued(thread),
		.paused_ns = thread->look.snapshot.paused_ns,
	};

	if (!sampling->has_counters)
		sighting.cpu_ns = (at - sighting.previous_tick) / 2 *
				  (!state_is_asleep(state) + !state_is_asleep(thread->ledger.seen));
	if (!thread->is_new)
		tick_ledger_book(&thread->ledger, &sighting, &thread->timeline);
	else
		tick_ledger_begin(&thread->ledger, &sighting,
				  sampling->previous_tick < sampling->now, &thread->timeline);
	thread->booked_counters = thread->counters;
}

static void take_sleep(struct sampled_thread *thread, const struct thread_snapshot *snapshot,
		       struct state sleep)
{
	struct switch_ledger *ledger = &thread->watch->ledger;
	bool stopped = snapshot->source == SOURCE_STOPPED;

	if (ledger->open.kind != SWITCH_ASLEEP) {
		/* Either the switch is on its way, or it was lost when the ring was full. */
		if (stopped || perf_watch_drain(thread))
			return;
		switch_ledger_switch(ledger, thread->watch->heard_at, SWITCH_ASLEEP);
	} else if (!stopped && thread->process->sampling->has_counters &&
		   snapshot->token.switches != thread->counters.switches) {
		return; /* it woke after the ring was read, so this is a later sleep */
	}
	switch_ledger_see(ledger, sleep);
}

/* A sleeper's stack holds for the look's counters, and a stop brings them up to date. */
static void update_counters(struct sampled_thread *thread, const struct thread_snapshot *snapshot)
{
	if (snapshot->source == SOURCE_ASLEEP)
		thread->counters = snapshot->token;
	else
		sampled_thread_read_counters(thread);
}

/* Books a look that found the thread in this state. */
static void book(struct sampled_thread *thread, const struct thread_snapshot *snapshot,
		 struct state state)
{
	struct perf_watch *watch = thread->watch;

	if (!watch) {
		/* A slow tick may find a thread that is younger than it, or wait long for a stop.
		 */
		bool late = thread->is_new || (!state_is_asleep(state) && time_queued(thread));

		book_sighting(thread, state, late ? clock_now() : thread->process->sampling->now);
	} else if (!watch->begun) {
		book_sighting(thread, state, watch->opened_at);
		perf_watch_begin(watch, state);
	} else if (state_is_asleep(state)) {
		take_sleep(thread, snapshot, state);
	}
	thread->ledger.seen = state;
	thread->is_new = false;
}

static bool is_same_sleep(const struct thread_snapshot *old, const struct thread_snapshot *now,
			  const struct arch *arch)
{
	uint64_t sp = now->registers.values[arch->sp];
	struct cursor before =
		cursor_at(cursor_over(old->stack.bytes, old->stack.size), sp - old->stack.start);
	struct cursor after =
		cursor_at(cursor_over(now->stack.bytes, now->stack.size), sp - now->stack.start);

	return now->source == SOURCE_ASLEEP && now->state == old->state &&
	       sp == old->registers.values[arch->sp] &&
	       now->registers.values[arch->pc] == old->registers.values[arch->pc] &&
	       !before.failed && !after.failed &&
	       memcmp(before.at, after.at, MIN(before.left, after.left)) == 0;
}

/*
 * A stop for a sleeper's registers makes it run, which would call for another look and another
 * stop at every tick. So see whether it has only gone back to the same sleep.
 */
static bool went_back_to_sleep(struct sampled_thread *thread)
{
	const struct thread_snapshot *old = &thread->look.snapshot;
	struct target *t = thread->process->target;
	SCOPED(snapshot_release) struct thread_snapshot now = { .tid = old->tid };
	struct thread_snapshot *wanted = &now;
	struct capture_request request = { .way = CAPTURE_PEEK,
					   .stack_limit = old->stack.size,
					   .deadline = DEADLINE_NEVER };

	target_capture(t, &request, &wanted, 1);
	if (!is_same_sleep(old, &now, t->info.arch))
		return false;
	thread->stopped_asleep = false;
	if (!thread->watch)
		update_counters(thread, &now);
	book(thread, &now, thread->ledger.seen);
	return true;
}

static bool may_stop(struct sampled_thread *thread)
{
	const struct sampling *sampling = thread->process->sampling;

	if (thread->watch || sampling->options.stop == STOP_NEVER ||
	    sampling->options.backend == BACKEND_PERF)
		return false;
	return sampling->options.stop == STOP_ALL ||
	       !stop_risk_is_high(&thread->risk, thread->process->tasks, sampled_thread_id(thread),
				  sampling->now);
}

/* The switches tell everything except what a sleep is for. */
static bool watch_needs_look(struct sampled_thread *thread)
{
	const struct stretch *open = &thread->watch->ledger.open;
	bool heard = perf_watch_drain(thread);

	if (thread->watch->exited_at)
		return false;
	if (open->kind == SWITCH_ASLEEP)
		return !open->seen || (heard && thread->stopped_asleep);
	thread->stopped_asleep = false;
	/* Runnable, yet silent and using no CPU time: its last switch may have been lost. */
	return !heard && thread->counters.cpu_ns == thread->booked_counters.cpu_ns;
}

/* Its stack is known, and stopping it again before it has had its turn would starve it. */
static bool has_queued_since_stop(const struct sampled_thread *thread)
{
	return thread->switches_at_stop && thread->counters.switches == thread->switches_at_stop &&
	       thread->counters.cpu_ns == thread->booked_counters.cpu_ns && !thread->watch &&
	       !state_is_asleep(thread->ledger.seen);
}

enum look_need sampled_thread_prepare(struct sampled_thread *thread)
{
	const struct sampled_process *process = thread->process;

	if (thread->has_ended || !(thread->watch ? watch_needs_look(thread) : thread->has_run))
		return LOOK_NONE;
	if (thread->stopped_asleep && went_back_to_sleep(thread))
		return LOOK_NONE;
	if (has_queued_since_stop(thread)) {
		tick_ledger_book_queued(&thread->ledger, process->sampling->now, &thread->timeline);
		return LOOK_NONE;
	}
	if (process->sampling->watches && !thread->watch && !thread->perf_refused &&
	    (!thread->is_new || map_count(&process->threads) <= FEW_THREADS))
		perf_watch_open(thread);
	/* Under perf a new thread gets its watch at the next tick, if it turns out to be busy. */
	if (process->sampling->watches && thread->is_new)
		return LOOK_WITHOUT_STOP;
	return may_stop(thread) ? LOOK_WITH_STOP : LOOK_WITHOUT_STOP;
}

static void set_name(struct sampled_thread *thread, const char *name)
{
	if (thread->is_new || strncmp(thread->name, name, sizeof(thread->name) - 1) != 0) {
		snprintf(thread->name, sizeof(thread->name), "%s", name);
		recording_write_thread(thread->process->sampling->writer, thread->process->pid,
				       sampled_thread_id(thread), name);
	}
}

static void warn_of_missing_stack(const struct sampled_thread *thread)
{
	const struct sampling *sampling = thread->process->sampling;
	const struct stop_risk *risk = &thread->risk;

	if (sampling->options.stop == STOP_NEVER && !sampling->watches)
		warnings_add(
			sampling->context.warnings, WARNING_NO_RUNNING_STACKS,
			"with --stop never the poll back end has no stacks for running threads");
	else if (risk->busy_writing || risk->seen_writing_at || risk->was_disturbed)
		warnings_add(sampling->context.warnings, WARNING_NO_RUNNING_STACKS,
			     "a stop could cut some threads' writes short, so their CPU time has "
			     "no stacks; use --backend perf, or --stop all to take the risk");
	else if (sampling->options.backend == BACKEND_PERF)
		warnings_add(sampling->context.warnings, WARNING_NO_RUNNING_STACKS,
			     "perf could not watch every busy thread, so some CPU time has no "
			     "stacks; raise ulimit -l and -n, or use --backend auto");
}

static void note_harm(struct sampled_thread *thread)
{
	const struct thread_snapshot *snapshot = &thread->look.snapshot;
	struct sampling *sampling = thread->process->sampling;

	if (snapshot->disturbed) {
		sampling->disturbed++;
		warnings_add(sampling->context.warnings, WARNING_DISTURBED,
			     "a stop cut short a system call of thread %d%s", snapshot->tid,
			     sampling->options.stop == STOP_ALL ? ""
								: ", which was not stopped again");
	}
	stop_risk_note(&thread->risk, snapshot, thread->process->target->info.arch, sampling->now);
}

/* The place of the sleep with that stack, or else the last place. */
static size_t find_recent_sleep(const struct sampled_thread *thread, uint32_t stack)
{
	size_t i = 0;

	while (i < RECENT_SLEEPS - 1 && thread->recent_sleeps[i].stack != stack)
		i++;
	return i;
}

static void remember_sleep(struct sampled_thread *thread, struct state sleep)
{
	struct state *recent = thread->recent_sleeps;

	memmove(recent + 1, recent, find_recent_sleep(thread, sleep.stack) * sizeof(*recent));
	recent[0] = sleep;
}

/*
 * A thread that has been woken, and queues for a CPU, stops on its way out of the sleeping call.
 * That says nothing of where its CPU time goes, so it counts as a sight of the sleep.
 */
static struct state unless_just_woken(const struct sampled_thread *thread, struct state running)
{
	struct state sleep = thread->recent_sleeps[find_recent_sleep(thread, running.stack)];

	return running.stack && sleep.stack == running.stack && time_queued(thread) ? sleep
										    : running;
}

struct wait sampled_thread_read_wait(const struct sampled_thread *thread)
{
	struct task task = look_thread_task(thread->process->pid, &thread->look);

	return wait_decode(thread->process->decoder, &task);
}

static struct state state_from_look(struct sampled_thread *thread)
{
	struct sampled_process *process = thread->process;
	struct recording_writer *writer = process->sampling->writer;
	struct state state =
		state_on_cpu(recording_stack_id(writer, &thread->look.trace, process->main_module));

	thread->wait = (struct wait){ 0 };
	if (thread->look.snapshot.state == THREAD_RUNNING) {
		if (!state.stack && !thread->watch && !thread->is_new)
			warn_of_missing_stack(thread);
		return unless_just_woken(thread, state);
	}
	thread->wait = sampled_thread_read_wait(thread);
	state.activity = thread->wait.idle ? ACTIVITY_IDLE : ACTIVITY_BLOCKED;
	state.wait = recording_wait_id(writer, &thread->wait);
	remember_sleep(thread, state);
	return state;
}

void sampled_thread_see(struct sampled_thread *thread)
{
	const struct thread_snapshot *snapshot = &thread->look.snapshot;
	struct perf_watch *watch = thread->watch;

	if (snapshot->gone || snapshot->state == THREAD_ZOMBIE) {
		sampled_thread_finish(thread, sampling_midpoint(thread->process->sampling), true);
		return;
	}
	note_harm(thread);
	thread->runtime_name = thread->look.runtime_name ?: thread->runtime_name;
	set_name(thread, thread->runtime_name ?: snapshot->name);
	if (!watch)
		update_counters(thread, snapshot);
	book(thread, snapshot, state_from_look(thread));
	thread->switches_at_stop = snapshot->source == SOURCE_STOPPED
					   ? snapshot->token.switches + (time_queued(thread) > 0)
					   : 0;
	thread->stopped_asleep =
		snapshot->state != THREAD_RUNNING && snapshot->source == SOURCE_STOPPED;
	if (watch && watch->ledger.open.seen && thread->stopped_asleep)
		switch_ledger_expect_stop(&watch->ledger);
}

void sampled_thread_set_owner(struct sampled_thread *thread, pid_t owner_tid)
{
	const struct sampling *sampling = thread->process->sampling;
	struct switch_ledger *ledger = thread->watch ? &thread->watch->ledger : NULL;

	if (ledger && !(ledger->open.seen && state_equal(ledger->open.state, thread->ledger.seen)))
		return;
	thread->wait.owner_pid = thread->process->pid;
	thread->wait.owner_tid = owner_tid;
	thread->ledger.seen.wait = recording_wait_id(sampling->writer, &thread->wait);
	if (ledger) {
		switch_ledger_switch(ledger, sampling_midpoint(sampling), SWITCH_ASLEEP);
		switch_ledger_see(ledger, thread->ledger.seen);
	} else {
		timeline_change(&thread->timeline, sampling_midpoint(sampling),
				thread->ledger.seen);
	}
}

/* Another thread can rename a sleeper, and most often does so just after starting it. */
static void check_name(struct sampled_thread *thread)
{
	uint64_t now = thread->process->sampling->now;
	char path[32], name[THREAD_NAME_SIZE];

	snprintf(path, sizeof(path), "%d/comm", sampled_thread_id(thread));

	ssize_t length = file_read_short(thread->process->tasks, path, name, sizeof(name));

	if (length > 0) {
		name[length - 1] = '\0';
		set_name(thread, thread->runtime_name ?: name);
	}
	thread->name_due = now + MIN(3 * (now - thread->found_at), NAME_CHECK_MAX_NS);
}

static void settle_watch(struct sampled_thread *thread, uint64_t now, bool last)
{
	switch_ledger_settle(&thread->watch->ledger, now,
			     growth(thread->booked_counters.ready_ns, thread->counters.ready_ns),
			     last, &thread->timeline);
	thread->booked_counters = thread->counters;
}

void sampled_thread_record(struct sampled_thread *thread)
{
	const struct sampling *sampling = thread->process->sampling;

	if (thread->has_ended || thread->is_new)
		return;
	if (thread->watch && thread->watch->exited_at) {
		sampled_thread_finish(thread, sampling->now, true);
		return;
	}
	if (thread->watch && thread->watch->begun) {
		settle_watch(thread, sampling->now, false);
		if (perf_watch_should_yield(thread)) {
			thread->ledger.seen = thread->watch->ledger.open.state;
			perf_watch_close(thread);
		}
	}
	if (sampling->now >= thread->name_due)
		check_name(thread);
	if (thread->timeline.unwritten.count)
		recording_write_changes(sampling->writer, sampled_thread_id(thread),
					&thread->timeline);
}

void sampled_thread_finish(struct sampled_thread *thread, uint64_t end, bool exited)
{
	struct recording_writer *writer = thread->process->sampling->writer;

	if (!thread->has_ended && !thread->is_new) {
		if (thread->watch && thread->watch->begun) {
			perf_watch_drain(thread);
			end = thread->watch->exited_at ?: end;
			settle_watch(thread, end, true);
		} else {
			tick_ledger_close(&thread->ledger, end, &thread->timeline);
		}
		recording_write_changes(writer, sampled_thread_id(thread), &thread->timeline);
		end = MAX(end, thread->timeline.last.at);
		thread->process->sampling->cpu_ns += timeline_cpu_until(&thread->timeline, end);
		if (sampled_thread_id(thread) == thread->process->pid)
			thread->process->last_exit_at = end;
		if (exited)
			recording_write_exit(writer, sampled_thread_id(thread), end);
		else
			check_name(thread);
	}
	thread->has_ended = true;
	thread->wait = (struct wait){ 0 };
	perf_watch_close(thread);
}
