/* Capturing sleeping threads from /proc, without waking them. */
#include "targets/live/process.h"

#include "base/digits.h"
#include "base/file.h"
#include "targets/tenancy.h"

#include <errno.h>
#include <fcntl.h>

/* How often to start again with a thread that woke while it was being read. */
#define ATTEMPTS 3

/* One thread's scheduler counters, kept open so that reading them again is cheap. */
struct counters {
	const struct process *process;
	pid_t tid;
	int schedstat; /* -1 on a kernel without it */
};

static struct counters counters_open(const struct process *process, pid_t tid)
{
	return (struct counters){ process, tid, run_token_open(process->tasks, tid) };
}

static void counters_drop(struct counters *counters)
{
	fd_drop(&counters->schedstat);
}

static bool counters_read(const struct counters *counters, struct run_token *token)
{
	char text[8192];

	*token = (struct run_token){ 0 };
	if (run_token_read(counters->schedstat, token) && token->switches > 0)
		return true;

	/* Without scheduler statistics the file is absent or all zeros. */
	if (process_read_task_file(counters->process, counters->tid, "status", text, sizeof(text)) <
	    0)
		return false;
	token->switches = strtoull(proc_status_field(text, "voluntary_ctxt_switches"), NULL, 10) +
			  strtoull(proc_status_field(text, "nonvoluntary_ctxt_switches"), NULL, 10);
	return true;
}

static bool counters_moved(const struct counters *counters, const struct run_token *before)
{
	struct run_token now;

	return !counters_read(counters, &now) || memcmp(&now, before, sizeof(now)) != 0;
}

bool process_has_run(struct target *t, const struct thread_snapshot *thread)
{
	if (thread->source != SOURCE_ASLEEP)
		return true;

	SCOPED(counters_drop) struct counters counters = counters_open(process_of(t), thread->tid);

	return counters_moved(&counters, &thread->token);
}

/* One thread while it is being read. */
struct peek {
	struct thread_snapshot *thread;
	struct counters counters;
	int stat, call;
	int call_failure; /* the errno of opening it */
	bool is_pending;  /* it seems asleep, but that is not proved yet */
};

static struct peek peek_open(const struct process *process, struct thread_snapshot *thread)
{
	struct peek peek = { .thread = thread, .is_pending = true };

	peek.counters = counters_open(process, thread->tid);
	peek.stat = file_open_numbered(process->tasks, (uint32_t)thread->tid, "stat");
	peek.call = file_open_numbered(process->tasks, (uint32_t)thread->tid, "syscall");
	peek.call_failure = peek.call < 0 ? errno : 0;
	return peek;
}

static void peek_close(struct peek *peek)
{
	counters_drop(&peek->counters);
	fd_drop(&peek->stat);
	fd_drop(&peek->call);
}

static bool read_name_and_state(const struct peek *peek)
{
	struct thread_snapshot *thread = peek->thread;
	struct proc_stat stat;

	if (!proc_stat_reread(peek->stat, &stat))
		return false;
	memcpy(thread->name, stat.name, strlen(stat.name) + 1);
	thread->state = stat.state;
	return true;
}

enum thread_state process_thread_state(const struct process *process, pid_t tid)
{
	struct proc_stat stat;

	return proc_stat_read(process->tasks, tid, &stat) ? stat.state : THREAD_ZOMBIE;
}

/* "NUMBER ARG*6 SP PC" in a call, "-1 SP PC" outside one, or "running". */
static bool read_call(const struct process *process, const struct peek *peek)
{
	struct thread_snapshot *thread = peek->thread;
	const struct arch *arch = process->target.info.arch;
	char text[256], *at;
	ssize_t size = file_reread_short(peek->call, text, sizeof(text));
	int failure = size < 0 ? peek->call_failure ?: errno : 0;

	/* The file is missing for a thread that has just ended, too. */
	thread->is_call_hidden = (failure == EACCES || failure == ENOENT) &&
				 process_thread_state(process, thread->tid) != THREAD_ZOMBIE;
	if (size <= 0)
		return false;
	thread->call.number = (int32_t)strtol(text, &at, 10);
	if (at == text) {
		thread->state = THREAD_RUNNING;
		return false;
	}
	at += *at == ' ';
	thread->call.active = thread->call.number >= 0;
	for (unsigned i = 0; thread->call.active && i < CALL_ARGUMENT_COUNT; i++) {
		thread->call.arguments[i] = arch_address(arch, digits_take(&at, 16));
		registers_set(&thread->registers, arch->call_arguments[i],
			      thread->call.arguments[i]);
	}
	registers_set(&thread->registers, arch->sp, digits_take(&at, 16));
	registers_set(&thread->registers, arch->pc, digits_take(&at, 16));
	/* The kernel's own workers in a process, such as io_uring's, have no user state. */
	return thread->registers.values[arch->sp] != 0;
}

/* Lines of "[<0>] FUNCTION+0x1/0x2" for root; else just the function that it sleeps in. */
static char *read_kernel_frames(const struct process *process, pid_t tid)
{
	char text[8192], *to = text, *rest = text;

	if (process_read_task_file(process, tid, "stack", text, sizeof(text)) <= 0)
		process_read_task_file(process, tid, "wchan", text, sizeof(text));
	for (char *line; (line = strsep(&rest, "\n")) && *line;) {
		const char *function = line[0] == '[' ? line + strcspn(line, " ") + 1 : line;
		size_t length = strcspn(function, "+");

		if (to > text)
			*to++ = '\n';
		to = (char *)memmove(to, function, length) + length;
	}
	*to = '\0';
	return *text && strcmp(text, "0") != 0 ? xstrdup(text) : NULL;
}

void process_copy_stack(struct process *process, struct thread_snapshot *thread,
			struct stack_extent extent)
{
	struct target *t = &process->target;
	uint64_t sp = thread->registers.values[t->info.arch->sp];
	const struct mapping *mapping = address_space_mapping_at(t->space, sp);
	uint64_t start = mapping ? sp - MIN(sp - mapping->start, RED_ZONE_MAX) : sp;
	size_t spared = mapping && thread->tid != t->info.pid && mapping->end - sp > extent.spared
				? extent.spared
				: 0;
	size_t size = MIN(extent.limit, mapping ? mapping->end - spared - start : 1U << 20);

	thread->stack.bytes = xrealloc(thread->stack.bytes, size);
	thread->code_mark =
		thread->source == SOURCE_STOPPED
			? tenancy_read_mark(t, thread->registers.values[t->info.arch->pc])
			: 0;
	thread->stack.start = start;
	thread->stack.size = target_read_some(t, start, thread->stack.bytes, size);
}

static void forget_position(struct thread_snapshot *thread)
{
	snapshot_release(thread);
	thread->source = SOURCE_NONE;
	thread->registers.known = thread->code_mark = 0;
	thread->call.active = false;
}

/* False if the thread is gone. */
static bool note_counters(const struct peek *peek)
{
	struct thread_snapshot *thread = peek->thread;

	forget_position(thread);
	thread->is_call_hidden = false;
	thread->gone = !counters_read(&peek->counters, &thread->token);
	thread->cpu_known = thread->token.cpu_ns > 0;
	return !thread->gone;
}

/* False unless the thread is asleep or stopped. */
static bool note_state(const struct peek *peek)
{
	struct thread_snapshot *thread = peek->thread;

	thread->gone = !read_name_and_state(peek);
	return !thread->gone && thread->state != THREAD_RUNNING && thread->state != THREAD_ZOMBIE;
}

static void copy_stacks(struct process *process, struct thread_snapshot *thread,
			struct stack_extent extent)
{
	process_copy_stack(process, thread, extent);
	if (thread->state == THREAD_DISK)
		thread->kernel_frames = read_kernel_frames(process, thread->tid);
}

/* False if the thread ran meanwhile, so that what was read of it may not fit together. */
static bool confirm_asleep(const struct peek *peek)
{
	if (counters_moved(&peek->counters, &peek->thread->token))
		return false;
	peek->thread->source = SOURCE_ASLEEP;
	return true;
}

static void attempt_pending(struct process *process, struct peek *peeks, size_t count,
			    struct stack_extent extent)
{
	for (size_t i = 0; i < count; i++)
		peeks[i].is_pending = peeks[i].is_pending && note_counters(&peeks[i]);
	for (size_t i = 0; i < count; i++)
		peeks[i].is_pending = peeks[i].is_pending && note_state(&peeks[i]);
	for (size_t i = 0; i < count; i++)
		peeks[i].is_pending = peeks[i].is_pending && read_call(process, &peeks[i]);
	for (size_t i = 0; i < count; i++)
		if (peeks[i].is_pending)
			copy_stacks(process, peeks[i].thread, extent);
	for (size_t i = 0; i < count; i++)
		peeks[i].is_pending = peeks[i].is_pending && !confirm_asleep(&peeks[i]);
}

void process_peek_batch(struct process *process, struct thread_snapshot *const *threads,
			size_t count, struct stack_extent extent)
{
	struct peek peeks[PEEK_BATCH];

	for (size_t i = 0; i < count; i++)
		peeks[i] = peek_open(process, threads[i]);
	for (int attempt = 0; attempt < ATTEMPTS; attempt++)
		attempt_pending(process, peeks, count, extent);
	for (size_t i = 0; i < count; i++) {
		if (threads[i]->source != SOURCE_ASLEEP)
			forget_position(threads[i]);
		if (peeks[i].is_pending)
			threads[i]->state = THREAD_RUNNING;
		peek_close(&peeks[i]);
	}
}

void process_peek_thread(struct process *process, struct thread_snapshot *thread,
			 struct stack_extent extent)
{
	process_peek_batch(process, &thread, 1, extent);
}
