/*
 * Capturing threads in a brief ptrace stop.
 *
 * PTRACE_SEIZE sends no signal, so a target runs on even if sonde is killed at any instant. The
 * tracing is done from a thread of its own, whose exit releases a tracee that never stopped.
 */
#include "targets/live/process.h"

#include "arch/saved_state.h"
#include "targets/live/hold.h"
#include "base/duration.h"

#include <elf.h>
#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/wait.h>

/* As a call's result, this makes the kernel resume it through restart_syscall. */
#define ERESTART_RESTARTBLOCK 516L

#define NO_SIGNAL_BUT_STOP 0x7f

/* A thread on a CPU stops within this. One that doesn't is left pending while the next is asked. */
#define PROMPT_NS (200 * NS_PER_US)
/* After this long, see whether the thread has gone into a wait that can't be interrupted. */
#define SLOW_NS (20 * NS_PER_MS)
#define PATIENCE_NS (2 * NS_PER_S)
/* How often to list the threads again, while they make more. */
#define LISTINGS_MAX 16

struct tracee {
	struct thread_snapshot *thread;
	struct snapshot_list *list; /* instead, for a latecomer: the list may grow and move */
	size_t index;
	enum { TRACEE_ASKED, TRACEE_HELD, TRACEE_DONE } stage;
	uint64_t asked_at;
	uint64_t running_at; /* when it was last seen not yet stopped */
	int signal;          /* that it stopped to take, and must be given */
	bool job_stopped;
};

struct stopper {
	struct process *process;
	const struct capture_request *request;
	struct thread_snapshot *const *threads;
	size_t count;
	VECTOR(struct tracee) tracees;
	VECTOR(struct tracee) left_asleep;
	size_t first_pending;
	int refusal; /* the errno of a PTRACE_SEIZE */
	pid_t refused_tid;
	bool feared_filter;
	void (*while_held)(void *context); /* may be NULL */
	void *context;
};

static struct thread_snapshot *snapshot_of(const struct tracee *tracee)
{
	return tracee->list ? &tracee->list->items[tracee->index] : tracee->thread;
}

static struct stack_extent extent_of(const struct stopper *stopper)
{
	return (struct stack_extent){ .limit = stopper->request->stack_limit };
}

/* Where a failed call can't be restarted, a thread that sleeps in one is read without a stop. */
static bool must_be_left_asleep(struct stopper *stopper, struct thread_snapshot *thread)
{
	struct process *process = stopper->process;

	if (!arch_stop_forgets_call(process->target.info.arch))
		return false;
	if (process_has_run(&process->target, thread) &&
	    process_thread_state(process, thread->tid) == THREAD_SLEEPING)
		process_peek_thread(process, thread, extent_of(stopper));
	return thread->source == SOURCE_ASLEEP && thread->state == THREAD_SLEEPING &&
	       process_stop_ends_call(process, &thread->call) &&
	       !process_has_run(&process->target, thread);
}

static void ask_to_stop(struct stopper *stopper, struct tracee tracee)
{
	struct thread_snapshot *thread = snapshot_of(&tracee);

	if (thread->gone || thread->state == THREAD_ZOMBIE || thread->state == THREAD_DISK)
		return;
	if (must_be_left_asleep(stopper, thread)) {
		vector_push(&stopper->left_asleep, tracee);
		return;
	}
	if (!stopper->request->together && !stopper->process->target.takes_stop_risks &&
	    process_stop_may_kill(stopper->process, thread)) {
		stopper->feared_filter = true;
		return;
	}
	if (ptrace(PTRACE_SEIZE, thread->tid, NULL, NULL) != 0) {
		int refusal = errno;

		thread->gone = process_thread_state(stopper->process, thread->tid) == THREAD_ZOMBIE;
		if (!thread->gone) {
			stopper->refusal = refusal;
			stopper->refused_tid = thread->tid;
		}
		return;
	}
	tracee.asked_at = tracee.running_at = clock_now();
	ptrace(PTRACE_INTERRUPT, thread->tid, NULL, NULL);
	vector_push(&stopper->tracees, tracee);
}

static void undo_interruption(const struct tracee *tracee, struct thread_snapshot *thread,
			      enum call_fate fate)
{
	const struct arch *host = arch_host();

	/* A real signal or a job-control stop would have ended the call without us. */
	if (tracee->signal || tracee->job_stopped || fate < CALL_RESTARTABLE)
		return;
	if (fate == CALL_RESTARTABLE && !arch_stop_forgets_call(host) &&
	    ptrace(PTRACE_POKEUSER, thread->tid, (long)host->call_result_slot * host->word_size,
		   -ERESTARTNOHAND) == 0)
		thread->restarted = true;
	else
		thread->disturbed = true;
}

static bool read_registers(struct target *t, pid_t tid, struct kernel_registers *out)
{
	const struct arch *arch = t->info.arch;
	uint64_t words[64];
	struct iovec set = { words, sizeof(words) };
	uint8_t code[2 * CALL_SITE_REACH];

	if (ptrace(PTRACE_GETREGSET, tid, (long)NT_PRSTATUS, &set) != 0 ||
	    !arch_decode_registers(arch, cursor_over(words, set.iov_len), out))
		return false;
	if (!arch_stop_forgets_call(arch))
		return true;
	if (ptrace(PTRACE_GETREGSET, tid, (long)NT_ARM_TLS, &set) == 0)
		arch_decode_thread_note(arch, NT_ARM_TLS, cursor_over(words, set.iov_len), out);
	if (target_read(t, out->registers.values[arch->pc] - CALL_SITE_REACH, code, sizeof(code)))
		arch_settle_stopped_call(arch, code, out);
	return true;
}

static bool is_resumed_already(const struct arch *arch, const struct system_call *call)
{
	return strcmp(arch_call_name(arch, call->number) ?: "", "restart_syscall") == 0;
}

static void copy_thread(struct stopper *stopper, const struct tracee *tracee)
{
	struct thread_snapshot *thread = snapshot_of(tracee);
	const struct arch *arch = stopper->process->target.info.arch;
	struct kernel_registers stopped;

	if (!read_registers(&stopper->process->target, thread->tid, &stopped))
		return;

	enum call_fate fate = process_call_fate(stopper->process, thread->tid, &stopped);
	bool stayed_put =
		thread->source == SOURCE_ASLEEP &&
		thread->registers.values[arch->sp] == stopped.registers.values[arch->sp] &&
		thread->registers.values[arch->pc] == stopped.registers.values[arch->pc];

	/* It went into a timed sleep as it was stopped, so little is lost by starting that again.
	 */
	bool must_avoid_restart = !stopper->request->together && stopped.call.active &&
				  stopped.call_result == -ERESTART_RESTARTBLOCK &&
				  !arch_stop_forgets_call(arch) &&
				  !is_resumed_already(arch, &stopped.call) &&
				  process_has_filter(stopper->process, thread->tid);

	undo_interruption(tracee, thread, must_avoid_restart ? CALL_RESTARTABLE : fate);
	if (!stayed_put) {
		thread->call = stopped.call;
		thread->call.active = fate == CALL_RESUMES || fate == CALL_RESTARTABLE;
		thread->state = tracee->job_stopped   ? THREAD_STOPPED
				: thread->call.active ? THREAD_SLEEPING
						      : THREAD_RUNNING;
	}
	thread->source = SOURCE_STOPPED;
	thread->registers = stopped.registers;
	thread->thread_pointer = stopped.thread_pointer;
	process_copy_stack(stopper->process, thread, extent_of(stopper));
}

static void release(struct tracee *tracee)
{
	struct thread_snapshot *thread = snapshot_of(tracee);

	thread->paused_ns += clock_now() - tracee->running_at;
	ptrace(PTRACE_DETACH, thread->tid, NULL, (long)tracee->signal);
	tracee->stage = TRACEE_DONE;
}

static bool is_worth_waiting_for(struct stopper *stopper, const struct tracee *tracee)
{
	struct thread_snapshot *thread = snapshot_of(tracee);
	uint64_t waited = tracee->running_at - tracee->asked_at;

	if (waited < SLOW_NS)
		return true;

	enum thread_state state = process_thread_state(stopper->process, thread->tid);

	if (state == THREAD_DISK || state == THREAD_ZOMBIE) {
		process_peek_thread(stopper->process, thread, extent_of(stopper));
		return false;
	}
	return waited < PATIENCE_NS && !deadline_passed(stopper->request->deadline);
}

/* gVisor's waitid tells of a stop as a death by signal 127. Its waitpid has it right. */
static void mend_report(siginfo_t *info)
{
	int status;

	if (info->si_code != CLD_KILLED || info->si_status != NO_SIGNAL_BUT_STOP ||
	    waitpid(info->si_pid, &status, WNOHANG | __WALL) <= 0 || !WIFSTOPPED(status))
		return;
	info->si_code = CLD_TRAPPED;
	info->si_status = status >> 8;
}

static void poll_tracee(struct stopper *stopper, struct tracee *tracee)
{
	struct thread_snapshot *thread = snapshot_of(tracee);
	uint64_t now = clock_now();
	siginfo_t info = { 0 };
	/* WNOWAIT leaves a signal with the tracee, so that it isn't lost if sonde is killed. */
	int failed = waitid(P_PID, (id_t)thread->tid, &info,
			    WSTOPPED | WEXITED | WNOHANG | WNOWAIT | __WALL);

	if (!failed && info.si_pid == 0) {
		tracee->running_at = now;
		if (!is_worth_waiting_for(stopper, tracee))
			tracee->stage = TRACEE_DONE;
		return;
	}
	mend_report(&info);
	if (failed || info.si_code != CLD_TRAPPED) {
		thread->gone = true;
		tracee->stage = TRACEE_DONE;
		return;
	}

	bool is_event = info.si_status >> 8 == PTRACE_EVENT_STOP;

	tracee->signal = is_event ? 0 : info.si_status;
	tracee->job_stopped = is_event && (info.si_status & 0xff) != SIGTRAP;
	tracee->stage = TRACEE_HELD;
	if (!stopper->request->together) {
		copy_thread(stopper, tracee);
		release(tracee);
	}
}

/* Polls those that were asked, until none is pending or the time comes. */
static void await_stops(struct stopper *stopper, uint64_t until)
{
	uint64_t start = clock_now();

	for (;;) {
		bool pending = false;

		for (size_t i = stopper->first_pending; i < stopper->tracees.count; i++) {
			struct tracee *tracee = &stopper->tracees.items[i];

			if (tracee->stage == TRACEE_ASKED)
				poll_tracee(stopper, tracee);
			pending |= tracee->stage == TRACEE_ASKED;
			if (!pending)
				stopper->first_pending = i + 1;
		}

		uint64_t now = clock_now();

		if (!pending || now >= until)
			return;
		/* Yielding would give the CPU away for a whole time slice, with a thread held. */
		if (now - start > PROMPT_NS / 8)
			clock_sleep_until(now + MIN((now - start) / 4, 100 * NS_PER_US));
	}
}

/* Asks the threads that were born since the caller listed them. False if there were none. */
static bool ask_latecomers(struct stopper *stopper, struct map *seen)
{
	struct snapshot_list *latecomers = stopper->request->latecomers;
	SCOPED(vector_drop) struct tid_list tids = { 0 };
	size_t before = latecomers->count;

	error_free(target_list_threads(&stopper->process->target, &tids));
	vector_each(tid, &tids) {
		bool added;

		map_obtain_u64(seen, (uint64_t)*tid, 0, &added);
		if (!added)
			continue;
		vector_push(latecomers, (struct thread_snapshot){ .tid = *tid });
		process_peek_thread(stopper->process, vector_last(latecomers), extent_of(stopper));
		ask_to_stop(stopper,
			    (struct tracee){ .list = latecomers, .index = latecomers->count - 1 });
	}
	return latecomers->count > before;
}

/* Deals afresh with those left asleep. False if none of them has run since it was read. */
static bool ask_those_left_asleep(struct stopper *stopper)
{
	SCOPED(vector_drop) typeof(stopper->left_asleep) earlier = stopper->left_asleep;
	bool any = false;

	stopper->left_asleep = (typeof(earlier)){ 0 };
	vector_each(tracee, &earlier) {
		any |= process_has_run(&stopper->process->target, snapshot_of(tracee));
		ask_to_stop(stopper, *tracee);
	}
	return any;
}

static void stop_together(struct stopper *stopper)
{
	SCOPED(map_free) struct map seen = { 0 };

	for (size_t i = 0; i < stopper->count; i++) {
		map_obtain_u64(&seen, (uint64_t)stopper->threads[i]->tid, 0, NULL);
		ask_to_stop(stopper, (struct tracee){ .thread = stopper->threads[i] });
	}
	await_stops(stopper, DEADLINE_NEVER);
	for (int listing = 0; listing < LISTINGS_MAX; listing++) {
		bool changed = ask_those_left_asleep(stopper);

		changed |= stopper->request->latecomers && ask_latecomers(stopper, &seen);
		await_stops(stopper, DEADLINE_NEVER);
		if (!changed)
			break;
	}
	vector_each(tracee, &stopper->tracees)
		if (tracee->stage == TRACEE_HELD)
			copy_thread(stopper, tracee);
	if (stopper->while_held && !stopper->refusal)
		stopper->while_held(stopper->context);
	vector_each(tracee, &stopper->tracees)
		if (tracee->stage == TRACEE_HELD)
			release(tracee);
}

static void stop_in_turn(struct stopper *stopper)
{
	for (size_t i = 0; i < stopper->count && !deadline_passed(stopper->request->deadline);
	     i++) {
		ask_to_stop(stopper, (struct tracee){ .thread = stopper->threads[i] });
		await_stops(stopper, clock_now() + PROMPT_NS);
	}
	await_stops(stopper, DEADLINE_NEVER);
}

static void *tracer_main(void *context)
{
	struct stopper *stopper = context;

	/* The default slack would add 50 us to each short sleep, and so to the pause. */
	prctl(PR_SET_TIMERSLACK, 1L);
	if (stopper->request->together)
		stop_together(stopper);
	else
		stop_in_turn(stopper);
	return NULL;
}

static void warn_of_refusal(const struct stopper *stopper)
{
	struct target *t = &stopper->process->target;
	char status[4096];

	process_read_task_file(stopper->process, stopper->refused_tid, "status", status,
			       sizeof(status));

	long tracer = strtol(proc_status_field(status, "TracerPid"), NULL, 10);

	if (tracer)
		warnings_add(t->warnings, WARNING_CANNOT_STOP,
			     "process %d is traced by process %ld, so its threads can't be stopped",
			     t->info.pid, tracer);
	else
		warnings_add(t->warnings, WARNING_CANNOT_STOP,
			     "can't stop the threads of process %d: %s", t->info.pid,
			     strerror(stopper->refusal));
}

static void stop_threads(struct stopper stopper)
{
	struct process *process = stopper.process;
	sigset_t job_control, before;
	pthread_t tracer;

	/* Ctrl-Z must not suspend sonde while it holds a thread. */
	sigemptyset(&job_control);
	sigaddset(&job_control, SIGTSTP);
	pthread_sigmask(SIG_BLOCK, &job_control, &before);

	int failure = pthread_create(&tracer, NULL, tracer_main, &stopper);

	if (failure)
		warnings_add(process->target.warnings, WARNING_CANNOT_STOP,
			     "can't stop the threads of process %d: sonde is out of memory, or at "
			     "its limit on threads",
			     process->target.info.pid);
	else
		pthread_join(tracer, NULL);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (stopper.refusal)
		warn_of_refusal(&stopper);
	if (stopper.feared_filter)
		warnings_add(process->target.warnings, WARNING_SECCOMP,
			     "process %d has a seccomp filter, which may kill it if a timed sleep "
			     "is stopped, so some threads were not, and their stacks may be short "
			     "or guessed; "
			     "--stop all takes that risk",
			     process->target.info.pid);
	vector_free(&stopper.tracees);
	vector_free(&stopper.left_asleep);
}

void process_stop_threads(struct process *process, const struct capture_request *request,
			  struct thread_snapshot *const *threads, size_t count)
{
	stop_threads((struct stopper){
		.process = process, .request = request, .threads = threads, .count = count });
}

void process_hold(struct target *t, const struct capture_request *request,
		  struct thread_snapshot *const *threads, size_t count, void (*work)(void *context),
		  void *context)
{
	stop_threads((struct stopper){ .process = process_of(t),
				       .request = request,
				       .threads = threads,
				       .count = count,
				       .while_held = work,
				       .context = context });
}
