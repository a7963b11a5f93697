/*
 * Stops under a seccomp filter. The kernel resumes a timed sleep that a stop has broken by making
 * the thread call restart_syscall, and a filter that doesn't expect that call kills the process.
 * Reading the filter would itself take a stop.
 */
#include "targets/live/process.h"

#include "arch/saved_state.h"
#include "base/names.h"

#include <linux/seccomp.h>

#define FUTEX_TIMEOUT_ARGUMENT 3

bool process_has_filter(const struct process *process, pid_t tid)
{
	char status[8192];

	process_read_task_file(process, tid, "status", status, sizeof(status));
	return strtol(proc_status_field(status, "Seccomp"), NULL, 10) == SECCOMP_MODE_FILTER;
}

static bool resumes_by_restart_syscall(const struct arch *arch, const struct system_call *call)
{
	static const char *const always[] = {
		"poll", "nanosleep", "clock_nanosleep", "clock_nanosleep_time64", "futex_wait", NULL
	};
	static const char *const if_timed[] = { "futex", "futex_time64", NULL };
	const char *name = call->active ? arch_call_name(arch, call->number) : NULL;

	return names_find(always, name) >= 0 ||
	       (names_find(if_timed, name) >= 0 && call->arguments[FUTEX_TIMEOUT_ARGUMENT]);
}

bool process_stop_may_kill(struct process *process, const struct thread_snapshot *thread)
{
	const struct arch *arch = process->target.info.arch;
	/* Elsewhere, a sleep that the stop finds it entering can be made to start afresh. */
	bool may_enter_one =
		arch_stop_forgets_call(arch) && process_has_run(&process->target, thread);

	return thread->state != THREAD_STOPPED &&
	       (may_enter_one || thread->is_call_hidden ||
		resumes_by_restart_syscall(arch, &thread->call)) &&
	       process_has_filter(process, thread->tid);
}
