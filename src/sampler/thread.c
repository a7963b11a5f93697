/* One thread under the sampler: whether a tick must look at it, and recording what it shows. */
#include "base/duration.h"
#include "base/file.h"
#include "inspect/waits/site.h"
#include "sampler/backend.h"
#include "sampler/perf_watch.h"

#include <fcntl.h>

/* A process with no more threads than this has them all watched by perf, busy or not. */
#define FEW_THREADS 16
/* More than a stop itself makes a thread wait for a CPU. */
#define QUEUED_MIN_NS (200 * NS_PER_US)
#define NAME_CHECK_MAX_NS (30 * NS_PER_S)

static struct task_id task_of(const struct sampled_thread *thread)
{
	return thread_id(thread->process->pid, sampled_thread_id(thread));
}

void sampled_thread_init(struct sampled_thread *thread, struct sampled_process *process, pid_t tid)
{
	const struct sampling *sampling = process->sampling;

	*thread = (struct sampled_thread){
		.process = process,
		.look.snapshot.tid = tid,
		.ledger.interval_ns = sampling->interval_ns,
		.found_at = sampling->now,
		.counters_fd = -1,
		.is_new = true,
	};
}

void sampled_thread_release(struct sampled_thread *thread)
{
	perf_watch_close(thread);
	tripwire_close(thread);
	owners_set_wait(thread, (struct wait){ 0 });
	sampled_thread_close_counters(thread);
	look_thread_release(&thread->look);
	vector_free(&thread->timeline.unwritten);
}

void sampled_thread_close_counters(struct sampled_thread *thread)
{
	fd_drop(&thread->counters_fd);
	thread->counters_fd = -1;
}

static void set_counters(struct sampled_thread *thread, struct run_token counters)
{
	thread->process->cpu_accounted += counters.cpu_ns - thread->counters.cpu_ns;
	thread->counters = counters;
}

/* A runnable thread's counters can stand still for milliseconds, so they alone don't tell. */
static bool sleeps_on(const struct sampled_thread *thread)
{
	bool asleep = thread->watch ? thread->watch->ledger.open.kind == SWITCH_ASLEEP
				    : state_is_asleep(thread->ledger.seen);

	return asleep && thread->process->sampling->has_counters &&
	       memcmp(&thread->counters, &thread->recorded_counters, sizeof(thread->counters)) == 0;
}

void sampled_thread_read_counters(struct sampled_thread *thread)
{
	const struct sampled_process *process = thread->process;
	struct run_token counters = thread->counters;

	if (!process->sampling->has_counters) {
		thread->has_run = true;
		thread->is_gone = thread->has_ended;
		return;
	}
	if (thread->counters_fd < 0)
		thread->counters_fd = run_token_open(process->tasks, sampled_thread_id(thread));
	thread->is_gone = !run_token_read(thread->counters_fd, &counters);
	if (thread->counters_fd >= process->sampling->descriptor_ceiling)
		sampled_thread_close_counters(thread);
	set_counters(thread, counters);
	thread->has_run = thread->is_gone || !sleeps_on(thread);
}

bool sampled_thread_is_settled(const struct sampled_thread *thread)
{
	return !thread->is_new && !thread->has_ended && !thread->stopped_asleep &&
	       sleeps_on(thread);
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

/* Records the time up to at, for a thread that has had no watch. */
static void add_sighting(struct sampled_thread *thread, struct state state, uint64_t at)
{
	const struct sampling *sampling = thread->process->sampling;
	uint64_t since = thread->is_new ? thread->process->last_exit_at : thread->ledger.seen_at;
	struct sighting sighting = {
		.previous_tick = MIN(MAX(sampling->previous_tick, since), at),
		.at = at,
		.state = state,
		.cpu_ns = growth(thread->recorded_counters.cpu_ns, thread->counters.cpu_ns),
		.ready_ns = growth(thread->recorded_counters.ready_ns, thread->counters.ready_ns),
		.queued_ns = state_is_asleep(state) ? 0 : time_queued(thread),
		.paused_ns = thread->look.snapshot.paused_ns,
	};

	if (!sampling->has_counters)
		sighting.cpu_ns = (at - sighting.previous_tick) / 2 *
				  (!state_is_asleep(state) + !state_is_asleep(thread->ledger.seen));
	if (!thread->is_new)
		tick_ledger_add(&thread->ledger, &sighting, &thread->timeline);
	else
		tick_ledger_begin(&thread->ledger, &sighting, !sampling_is_first_tick(sampling),
				  &thread->timeline);
	thread->recorded_counters = thread->counters;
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

/* A sleeping thread's counters come with its stack. After a stop they must be read again. */
static void update_counters(struct sampled_thread *thread, const struct thread_snapshot *snapshot)
{
	if (snapshot->source == SOURCE_ASLEEP)
		set_counters(thread, snapshot->token);
	else
		sampled_thread_read_counters(thread);
}

/* Records a look that found the thread in this state. */
static void record_state(struct sampled_thread *thread, const struct thread_snapshot *snapshot,
			 struct state state)
{
	struct perf_watch *watch = thread->watch;

	if (!watch) {
		/* A slow tick may find a thread that is younger than it, or wait long for a stop.
		 */
		bool late = thread->is_new || (!state_is_asleep(state) && time_queued(thread));

		add_sighting(thread, state, late ? clock_now() : thread->process->sampling->now);
	} else if (!watch->begun) {
		add_sighting(thread, state, watch->opened_at);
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
 * Stopping a sleeping thread for its registers makes it run, which would call for another look and
 * another stop at every tick. So see whether it has only gone back to the same sleep.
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
	record_state(thread, &now, thread->ledger.seen);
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
	return !heard && thread->counters.cpu_ns == thread->recorded_counters.cpu_ns;
}

/* Its stack is known, and stopping it again before it has had its turn would starve it. */
static bool has_queued_since_stop(const struct sampled_thread *thread)
{
	return thread->process->sampling->has_counters && thread->switches_at_stop &&
	       thread->counters.switches == thread->switches_at_stop &&
	       thread->counters.cpu_ns == thread->recorded_counters.cpu_ns && !thread->watch &&
	       !state_is_asleep(thread->ledger.seen);
}

/* Where there are rings to spare, a thread gets one before it has shown whether it runs. */
static bool has_few_rivals(const struct sampled_process *process)
{
	return map_count(&process->threads) <= FEW_THREADS &&
	       (process->sampling->has_few_processes || !process->is_chosen);
}

enum look_need sampled_thread_prepare(struct sampled_thread *thread)
{
	const struct sampled_process *process = thread->process;

	if (thread->has_ended || !(thread->watch ? watch_needs_look(thread) : thread->has_run))
		return LOOK_NONE;
	if (thread->stopped_asleep && went_back_to_sleep(thread))
		return LOOK_NONE;
	if (has_queued_since_stop(thread)) {
		tick_ledger_add_queued(&thread->ledger, process->sampling->now, &thread->timeline);
		return LOOK_NONE;
	}
	if (process->sampling->watches && !thread->watch && !thread->perf_refused &&
	    (!thread->is_new || has_few_rivals(process)))
		perf_watch_open(thread);
	/* Under perf a new thread gets its watch at the next tick, if it turns out to be busy. */
	if (process->sampling->watches && thread->is_new)
		return LOOK_WITHOUT_STOP;
	return may_stop(thread) ? LOOK_WITH_STOP : LOOK_WITHOUT_STOP;
}

static void set_name(struct sampled_thread *thread, const char *name)
{
	struct span_sink *sink = thread->process->sampling->sink;

	if (thread->is_new || strncmp(thread->name, name, sizeof(thread->name) - 1) != 0) {
		snprintf(thread->name, sizeof(thread->name), "%s", name);
		sink->task(sink, task_of(thread), name);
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
static size_t find_recent_sleep(const struct sampled_thread *thread, uint64_t key)
{
	size_t i = 0;

	while (i < RECENT_SLEEPS - 1 && thread->recent_sleeps[i].key != key)
		i++;
	return i;
}

static void remember_sleep(struct sampled_thread *thread, struct state sleep)
{
	struct recent_sleep *recent = thread->recent_sleeps;
	uint64_t key = wait_site_key(&thread->look.trace);

	memmove(recent + 1, recent, find_recent_sleep(thread, key) * sizeof(*recent));
	recent[0] = (struct recent_sleep){ key, sleep };
}

/*
 * A thread that has been woken, and queues for a CPU, stops on its way out of the sleeping call.
 * That says nothing of where its CPU time goes, so it counts as a sight of the sleep.
 */
static struct state unless_just_woken(const struct sampled_thread *thread, struct state running)
{
	uint64_t key = wait_site_key(&thread->look.trace);
	const struct recent_sleep *sleep = &thread->recent_sleeps[find_recent_sleep(thread, key)];

	return key && sleep->key == key && time_queued(thread) ? sleep->state : running;
}

static struct state state_from_look(struct sampled_thread *thread)
{
	struct sampled_process *process = thread->process;
	struct span_sink *sink = process->sampling->sink;
	struct state state =
		state_on_cpu(sink->stack(sink, &thread->look.trace, process->main_module));

	process->sampling->has_stacks |= thread->look.trace.frames.count > 0;
	if (thread->look.snapshot.state == THREAD_RUNNING) {
		owners_set_wait(thread, (struct wait){ 0 });
		if (!state.stack && !thread->watch && !thread->is_new)
			warn_of_missing_stack(thread);
		return unless_just_woken(thread, state);
	}
	owners_set_wait(thread, owners_read_wait(thread));
	state.activity = thread->wait.idle ? ACTIVITY_IDLE : ACTIVITY_BLOCKED;
	state.wait = sink->wait(sink, &thread->wait);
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
	record_state(thread, snapshot, state_from_look(thread));
	thread->switches_at_stop = snapshot->source == SOURCE_STOPPED
					   ? snapshot->token.switches + (time_queued(thread) > 0)
					   : 0;
	thread->stopped_asleep =
		snapshot->state != THREAD_RUNNING && snapshot->source == SOURCE_STOPPED;
	if (watch && watch->ledger.open.seen && thread->stopped_asleep)
		switch_ledger_expect_stop(&watch->ledger);
}

void sampled_thread_amend_wait(struct sampled_thread *thread, const struct wait *wait)
{
	const struct sampling *sampling = thread->process->sampling;
	struct switch_ledger *ledger = thread->watch ? &thread->watch->ledger : NULL;

	if (ledger && !(ledger->open.seen && state_equal(ledger->open.state, thread->ledger.seen)))
		return;
	thread->wait = *wait;
	thread->ledger.seen.wait = sampling->sink->wait(sampling->sink, wait);
	if (ledger) {
		switch_ledger_switch(ledger, sampling_midpoint(sampling), SWITCH_ASLEEP);
		switch_ledger_see(ledger, thread->ledger.seen);
	} else {
		timeline_change(&thread->timeline, sampling_midpoint(sampling),
				thread->ledger.seen);
	}
	sampled_thread_record(thread);
}

/* A thread can be renamed while it sleeps, most often just after it has been started. */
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
			     growth(thread->recorded_counters.ready_ns, thread->counters.ready_ns),
			     last, &thread->timeline);
	thread->recorded_counters = thread->counters;
}

static void send_spans(struct sampled_thread *thread)
{
	struct span_sink *sink = thread->process->sampling->sink;

	vector_each(change, &thread->timeline.unwritten)
		sink->span(sink, task_of(thread), change->at, change->state);
	thread->timeline.unwritten.count = 0;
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
	if (thread->watch && thread->watch->begun)
		settle_watch(thread, sampling->now, false);
	if (sampling->now >= thread->name_due && thread->ran_at)
		check_name(thread);
	send_spans(thread);
}

void sampled_thread_finish(struct sampled_thread *thread, uint64_t end, bool exited)
{
	struct span_sink *sink = thread->process->sampling->sink;

	if (!thread->has_ended && !thread->is_new) {
		if (thread->watch && thread->watch->begun) {
			perf_watch_drain(thread);
			end = thread->watch->exited_at ?: end;
			settle_watch(thread, end, true);
		} else {
			tick_ledger_close(&thread->ledger, end, &thread->timeline);
		}
		send_spans(thread);
		end = MAX(end, thread->timeline.last.at);
		thread->process->sampling->cpu_ns += timeline_cpu_until(&thread->timeline, end);
		if (sampled_thread_id(thread) == thread->process->pid)
			thread->process->last_exit_at = end;
		if (exited)
			sink->exit(sink, task_of(thread), end);
		else
			check_name(thread);
	}
	thread->has_ended = true;
	owners_set_wait(thread, (struct wait){ 0 });
	perf_watch_close(thread);
}
