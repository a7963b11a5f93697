/* Starting a program, collecting its orphans, and ending it. */
#include "cli/profiling/launch.h"

#include "base/duration.h"
#include "base/file.h"
#include "targets/live/family.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#define ENDING_PATIENCE_NS (2 * NS_PER_S)
#define LOADING_PATIENCE_NS NS_PER_S
#define EXIT_NOT_RUN 127

/* Runs in the child. The program inherits what sonde did, and none of its changes. */
static _Noreturn void become_program(const struct session *session, char **words, int errors)
{
	for (int number = 1; number < SIGRTMIN; number++)
		signal(number,
		       sigismember(&session->ignored_signals, number) > 0 ? SIG_IGN : SIG_DFL);
	setrlimit(RLIMIT_NOFILE, &session->descriptor_limit);
	execvp(words[0], words);

	int number = errno;

	_exit(write(errors, &number, sizeof(number)) < 0 ? EXIT_FAILED : EXIT_NOT_RUN);
}

/* exec closes descriptors before it maps the program, and fills in the auxiliary vector after. */
static void wait_until_loaded(struct launch *launch)
{
	uint64_t deadline = clock_now() + LOADING_PATIENCE_NS;
	char path[32], auxv[64];

	snprintf(path, sizeof(path), "/proc/%d/auxv", launch->pid);
	while (!launch_poll(launch) && !deadline_passed(deadline)) {
		ssize_t size = file_read_short(AT_FDCWD, path, auxv, sizeof(auxv));

		if (size < 0 || size == sizeof(auxv) - 1)
			return;
		clock_sleep_until(clock_now() + 100 * NS_PER_US);
	}
}

struct error *launch_start(const struct session *session, char **words, struct launch *out)
{
	int ends[2], number = 0;

	if (pipe2(ends, O_CLOEXEC) != 0)
		return error_from_errno(errno, "starting %s", words[0]);
	prctl(PR_SET_CHILD_SUBREAPER, 1UL);
	fflush(NULL);

	pid_t pid = fork();

	if (pid == 0)
		become_program(session, words, ends[1]);
	if (pid < 0)
		number = errno;
	close(ends[1]);
	if (pid > 0 && TEMP_FAILURE_RETRY(read(ends[0], &number, sizeof(number))) > 0)
		waitpid(pid, NULL, 0);
	close(ends[0]);
	if (number) {
		prctl(PR_SET_CHILD_SUBREAPER, 0UL);
		return error_from_errno(number, "cannot run %s", words[0]);
	}
	*out = (struct launch){ .name = words[0], .pid = pid };
	wait_until_loaded(out);
	return NULL;
}

static uint64_t nanoseconds(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

bool launch_poll(struct launch *launch)
{
	for (;;) {
		siginfo_t info = { 0 };
		struct rusage usage;

		/* Look before taking, as a stop that the tracing thread awaits shows here too. */
		if (waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) != 0)
			launch->has_ended |= errno == ECHILD;
		if (!info.si_pid || info.si_code == CLD_TRAPPED || info.si_code == CLD_STOPPED ||
		    wait4(info.si_pid, NULL, WNOHANG, &usage) <= 0)
			return launch->has_ended;
		launch->cpu_ns += nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime);
		if (info.si_pid == launch->pid) {
			launch->has_ended = true;
			*(info.si_code == CLD_EXITED ? &launch->exit_code : &launch->signal) =
				info.si_status;
		}
	}
}

static void wait_for_end(struct launch *launch)
{
	uint64_t deadline = clock_now() + ENDING_PATIENCE_NS;

	while (!launch_poll(launch) && !deadline_passed(deadline))
		clock_sleep_until(clock_now() + NS_PER_MS);
}

bool launch_end(struct launch *launch, const struct tid_list *family, struct warnings *warnings)
{
	/* One that the sampler no longer follows is on its way out. */
	bool ends_by_itself = launch_poll(launch) || !tid_list_has(family, launch->pid);

	if (!ends_by_itself)
		vector_each(pid, family)
			kill(*pid, SIGTERM);
	wait_for_end(launch);
	prctl(PR_SET_CHILD_SUBREAPER, 0UL);

	if (!launch->has_ended)
		warnings_add(warnings, WARNING_COMMAND_RUNNING,
			     "%s is still running, as process %d", launch->name, launch->pid);
	else if (ends_by_itself && launch->exit_code)
		warnings_add(warnings, WARNING_COMMAND_FAILED, "%s exited with status %d",
			     launch->name, launch->exit_code);
	else if (ends_by_itself && launch->signal && launch->signal != SIGINT)
		warnings_add(warnings, WARNING_COMMAND_FAILED, "%s was ended by a signal: %s",
			     launch->name, strsignal(launch->signal));
	return ends_by_itself;
}

struct error *launch_hook(const struct session *session, const char *command, const char *line,
			  pid_t *pid)
{
	/* Unlike a pipe, it never waits for its reader. */
	SCOPED(fd_drop) int input = memfd_create("event", MFD_CLOEXEC);
	const char *words[] = { "/bin/sh", "-c", command, NULL };

	if (input < 0 || dprintf(input, "%s\n", line) < 0 || lseek(input, 0, SEEK_SET) != 0 ||
	    (*pid = fork()) < 0)
		return error_from_errno(errno, "starting it");
	if (*pid == 0) {
		dup2(input, STDIN_FILENO);
		dup2(STDERR_FILENO, STDOUT_FILENO);
		become_program(session, (char **)words, -1);
	}
	return NULL;
}
