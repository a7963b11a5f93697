/* Finding the fault behind a fatal signal, and its cause. */
#include "analysis/crash/parts.h"

#include "runtimes/landmark.h"
#include "arch/instruction.h"
#include "arch/signal_frame.h"

#include <signal.h>

/* Linux maps nothing this low, so such an address is a field or an element of NULL. */
#define NULL_REACH 65536
/* How far below sp code may touch the stack, and how large a frame may be. */
#define BELOW_SP_MAX (UINT64_C(256) << 10)
#define FRAME_SIZE_MAX (UINT64_C(64) << 20)
/* How much memory is searched for the frame of a handler that has returned. */
#define SEARCH_MAX (UINT64_C(256) << 20)
#define SEARCH_STEP 65536
#define ABORT_TO_SIGNAL_MAX 5

const char *const crash_cause_names[] = {
	"null-pointer",       "null-call", "bad-pointer",
	"stack-overflow",     "assertion", "heap-corruption",
	"uncaught-exception", "abort",     "divide-by-zero",
	"out-of-memory",      "other",     NULL,
};

static bool is_fault_signal(int signal)
{
	return signal == SIGSEGV || signal == SIGBUS || signal == SIGFPE || signal == SIGILL;
}

static bool divides(struct target *t, uint64_t pc)
{
	SCOPED(decoder_drop) struct decoder *decoder = NULL;
	SCOPED(error_drop) struct error *err = decoder_open(t->info.arch, &decoder);
	uint8_t code[INSTRUCTION_SIZE_MAX];
	struct cursor bytes = cursor_over(code, target_read_some(t, pc, code, sizeof(code)));
	struct instruction instruction;

	return !err && decoder_decode(decoder, bytes, pc, &instruction) &&
	       strstr(instruction.mnemonic, "div");
}

/* Searches for the frame of a signal that interrupted `frame`, starting in [start, end). */
static bool search_signal_frame(struct target *t, uint64_t start, uint64_t end,
				const struct frame *frame, struct fault *out)
{
	const struct arch *arch = t->info.arch;
	SCOPED(memory_drop) uint8_t *bytes = xmalloc(SEARCH_STEP + SIGNAL_FRAME_SIZE);

	for (uint64_t at = start; at < end && at >= start; at += SEARCH_STEP) {
		size_t span = MIN(end - at, SEARCH_STEP);
		size_t size = target_read_some(t, at, bytes, span + SIGNAL_FRAME_SIZE);

		if (!memmem(bytes, size, &(uint64_t){ htole64(frame->sp) }, arch->word_size))
			continue;
		/* A thread that never faulted has the trap number of a division by zero. */
		for (size_t i = 0; i < MIN(span, size); i += arch->word_size)
			if (signal_frame_decode(arch, cursor_over(bytes + i, size - i), frame->pc,
						frame->sp, out) &&
			    out->signal && (out->signal != SIGFPE || divides(t, frame->pc)))
				return true;
	}
	return false;
}

/* The outermost fault is the original: a crash reporter may well fault again. */
static bool find_handled_fault(struct target *t, const struct trace *trace, struct fault *out,
			       size_t *index)
{
	for (size_t i = trace->frames.count; i-- > 1;) {
		const struct frame *frame = &trace->frames.items[i], *trampoline = frame - 1;

		if (trampoline->is_signal &&
		    search_signal_frame(t, trampoline->sp, trampoline->sp + 1, frame, out)) {
			*index = i;
			return true;
		}
	}
	return false;
}

/*
 * A signal that a handler raises is blocked until the handler returns, and then kills the thread at
 * the faulting instruction. The handler's frame is left below sp, or on an alternate stack.
 */
static bool find_returned_handler(struct target *t, const struct frame *top, struct fault *out)
{
	size_t count;
	const struct mapping *mappings = address_space_mappings(t->space, &count);
	const struct mapping *stack = address_space_mapping_at(t->space, top->sp);
	uint64_t budget = SEARCH_MAX;

	if (stack &&
	    search_signal_frame(t, MAX(stack->start, (top->sp - SEARCH_STEP) & ~UINT64_C(7)),
				top->sp, top, out))
		return true;
	for (const struct mapping *mapping = mappings; mapping < mappings + count; mapping++) {
		uint64_t size = mapping->end - mapping->start;

		if (!(mapping->protection & PROT_WRITE) || size > budget / 4)
			continue;
		budget -= size;
		if (search_signal_frame(t, mapping->start, mapping->end, top, out))
			return true;
	}
	return false;
}

/* Where a handler caught an abort and raised it again: the frame that the first one interrupted. */
static size_t find_handled_abort(const struct trace *trace)
{
	SCOPED(landmarks_release) struct landmarks landmarks = { 0 };
	size_t interrupted_at = 0, found = 0;

	for (size_t i = 0; i < trace->frames.count; i++) {
		const struct frame *frame = &trace->frames.items[i];

		if (frame->is_signal)
			interrupted_at = i + 1;
		if (!interrupted_at || i - interrupted_at > 3)
			continue;
		const struct landmark *landmark = landmark_at(&landmarks, frame);

		if (landmark &&
		    (landmark->role == LANDMARK_RAISE || landmark->role == LANDMARK_ABORT))
			found = interrupted_at;
	}
	return found;
}

static bool is_writable(const struct mapping *mapping)
{
	return mapping && (mapping->protection & PROT_WRITE);
}

static bool is_overflow(struct target *t, const struct fault *fault, uint64_t sp)
{
	uint64_t address = fault->address;
	/* A guard made with MADV_GUARD_INSTALL, as by glibc 2.43, is a hole within a mapping. */
	bool is_in_guard = fault->signal == SIGSEGV && fault->code == SEGV_MAPERR &&
			   is_writable(address_space_mapping_at(t->space, address));
	const struct mapping *stack = address_space_mapping_at(t->space, sp);

	if (address < NULL_REACH)
		return false;
	if (address < sp)
		return sp - address <= BELOW_SP_MAX &&
		       (is_in_guard || !is_writable(stack) || address < stack->start);
	/* A large frame takes sp clean past the end of the stack before anything is stored. */
	return (is_in_guard || !is_writable(stack)) && address - sp <= FRAME_SIZE_MAX;
}

static char *describe_bad_address(struct target *t, const struct fault *fault, uint64_t pc)
{
	const struct mapping *mapping = address_space_mapping_at(t->space, fault->address);

	if (fault->address == pc)
		return xstrdup("a call or return went to an address that holds no code");
	if (fault->signal == SIGBUS && fault->code == BUS_ADRALN)
		return xstrdup("the address is misaligned");
	if (fault->signal == SIGBUS)
		return xasprintf("the address is past the end of %s, or that couldn't be read",
				 mapping && mapping->path ? mapping->path : "a mapped file");
	if (!mapping)
		return xstrdup("nothing is mapped there");
	if ((mapping->protection & PROT_READ) && !is_writable(mapping))
		return xasprintf("a write to read-only memory%s%s", mapping->path ? " of " : "",
				 mapping->path ?: "");
	return xstrdup("the memory there is protected");
}

static void explain_access(struct target *t, const struct fault *fault, const struct frame *frame,
			   struct crash *crash)
{
	crash->cause = CAUSE_BAD_POINTER;
	/* The address of 0 that comes with a protection fault only looks like NULL. */
	if (fault->code == SI_KERNEL) {
		crash->message =
			xstrdup("a non-canonical or misaligned address, which the processor "
				"doesn't report");
		return;
	}
	crash->has_address = true;
	crash->address = fault->address;
	if (fault->address < NULL_REACH)
		crash->cause = frame->pc == fault->address ? CAUSE_NULL_CALL : CAUSE_NULL_POINTER;
	else if (frame->sp && frame->pc != fault->address && is_overflow(t, fault, frame->sp))
		crash->cause = CAUSE_STACK_OVERFLOW;
	else
		crash->message = describe_bad_address(t, fault, frame->pc);
}

static void explain_fault(struct target *t, const struct fault *fault, struct crash *crash)
{
	const struct trace *trace = crash->task->trace;
	struct frame frame = { .pc = UINT64_MAX };

	if (crash->fault_frame < trace->frames.count)
		frame = trace->frames.items[crash->fault_frame];
	crash->signal = fault->signal;
	if (fault->signal == SIGSEGV || fault->signal == SIGBUS)
		explain_access(t, fault, &frame, crash);
	else if (fault->signal == SIGFPE &&
		 (fault->code == FPE_INTDIV || fault->code == FPE_FLTDIV))
		crash->cause = CAUSE_DIVIDE_BY_ZERO;
	if (crash->cause == CAUSE_STACK_OVERFLOW)
		crash_find_recursion(crash);
}

/* Some cores keep only the signal's number, so the fault's address has to be inferred. */
static void explain_without_info(struct target *t, struct crash *crash)
{
	const struct frame *top = crash->task->trace->frames.items;

	if (crash->signal != SIGSEGV || !crash->task->trace->frames.count)
		return;
	if (top->pc < NULL_REACH) {
		crash->cause = CAUSE_NULL_CALL;
	} else if (!is_writable(address_space_mapping_at(t->space, top->sp - 256))) {
		crash->cause = CAUSE_STACK_OVERFLOW;
		crash_find_recursion(crash);
	}
}

static void explain_signal(struct runtimes *runtimes, const struct fatal_signal *signal,
			   struct crash *crash)
{
	struct target *t = runtimes->target;
	const struct trace *trace = crash->task->trace;
	struct fault fault = { signal->number, signal->code, signal->address };
	bool from_kernel = signal->has_info && signal->code > 0;

	crash->signal = crash->final_signal = signal->number;
	crash->was_sent = signal->has_info && !from_kernel && signal->sender != t->info.pid &&
			  target_own_id(t, signal->sender) != t->info.pid;
	crash->sender = crash->was_sent ? signal->sender : 0;
	crash->was_handled =
		find_handled_fault(t, trace, &fault, &crash->fault_frame) ||
		runtimes_handled_fault(runtimes, crash->task, &fault, &crash->fault_frame) ||
		(signal->has_info && !from_kernel && !crash->was_sent &&
		 is_fault_signal(signal->number) && trace->frames.count &&
		 find_returned_handler(t, trace->frames.items, &fault));
	if (crash->was_handled) {
		crash->was_sent = false;
		explain_fault(t, &fault, crash);
	} else if (signal->number == SIGABRT) {
		crash->fault_frame = find_handled_abort(trace);
		crash->was_handled = crash->fault_frame > 0;
		crash->cause = CAUSE_ABORT;
		if (!crash->was_sent)
			crash_explain_abort(runtimes, crash);
	} else if (from_kernel) {
		explain_fault(t, &(struct fault){ signal->number, signal->code, signal->address },
			      crash);
	} else if (!signal->has_info) {
		explain_without_info(t, crash);
	}
}

static bool was_aborting(const struct trace *trace, size_t interrupted)
{
	SCOPED(landmarks_release) struct landmarks landmarks = { 0 };

	for (size_t i = interrupted;
	     i && i < MIN(trace->frames.count, interrupted + ABORT_TO_SIGNAL_MAX); i++) {
		const struct landmark *landmark = landmark_at(&landmarks, &trace->frames.items[i]);

		if (landmark && landmark->role == LANDMARK_ABORT)
			return true;
	}
	return false;
}

/* Runtimes take faults as part of their work, so a running thread must be in the program's handler.
 */
static bool is_in_own_handler(const struct look *look, const struct task *task, size_t fault_frame)
{
	struct own_frame own = own_code_top(look->main_module, task->trace);

	return own.is_own && own.frame < task->trace->frames.items + fault_frame;
}

/* A process has crashed even if its crash handler hangs, say in malloc, and it never exits. */
static void explain_stuck_handler(struct runtimes *runtimes, const struct look *look,
				  struct crash *crash)
{
	struct target *t = runtimes->target;

	for (size_t i = 0; i < look->threads.count && !crash->task; i++) {
		const struct task *task = &look->tasks.items[i];
		bool waits = task->state != TASK_RUNNING && task->thread->call.active;
		struct fault fault;
		size_t frame = 0;
		bool has_faulted = find_handled_fault(t, task->trace, &fault, &frame);

		if (!has_faulted &&
		    !was_aborting(task->trace, frame = find_handled_abort(task->trace)))
			continue;
		if (has_faulted && !waits && !is_in_own_handler(look, task, frame))
			continue;
		*crash = (struct crash){ .task = task,
					 .signal = SIGABRT,
					 .was_handled = true,
					 .may_return = has_faulted && !waits && target_is_live(t),
					 .cause = has_faulted ? CAUSE_OTHER : CAUSE_ABORT,
					 .fault_frame = frame };
		if (has_faulted)
			explain_fault(t, &fault, crash);
		else
			crash_explain_abort(runtimes, crash);
	}
}

/* A runtime may pass a fault on to each thread's handler in turn, and abort in the last of them. */
static const struct task *find_relayed_fault(struct target *t, const struct look *look,
					     const struct task *aborter)
{
	bool is_in_handler = false;
	struct fault fault;
	size_t index;

	vector_each(frame, &aborter->trace->frames)
		is_in_handler |= frame->is_signal;
	if (look->info.signal.number != SIGABRT || !is_in_handler ||
	    find_handled_fault(t, aborter->trace, &fault, &index))
		return aborter;
	for (size_t i = 0; i < look->threads.count; i++)
		if (find_handled_fault(t, look->tasks.items[i].trace, &fault, &index))
			return &look->tasks.items[i];
	return aborter;
}

struct crash *crash_explain(struct runtimes *runtimes, const struct look *look)
{
	const struct fatal_signal *signal = &look->info.signal;
	struct crash crash = { .cause = CAUSE_OTHER };

	if (!signal->number) {
		explain_stuck_handler(runtimes, look, &crash);
	} else if ((crash.task = look_find_thread(look, signal->tid))) {
		crash.task = find_relayed_fault(runtimes->target, look, crash.task);
		explain_signal(runtimes, signal, &crash);
	}
	if (!crash.task)
		return NULL;
	crash.place = own_code_from(look->main_module, crash.task->trace, crash.fault_frame);
	crash_sign(look, &crash);
	return xmemdup(&crash, sizeof(crash), sizeof(crash));
}

bool crash_was_requested(const struct crash *crash)
{
	return crash->signal == SIGQUIT || (crash->signal == SIGABRT && crash->was_sent);
}

void crash_free(struct crash *crash)
{
	if (!crash)
		return;
	free(crash->message);
	free(crash->exception_type);
	vector_free(&crash->recursion);
	free(crash);
}
